//! Storage policies. They have a SOAP endpoint of their own, which accepts the session's cookie.

use crate::{Element, Error, Fault, ObjectRef, Session, session::method};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoragePolicy {
    pub id: String,
    pub name: String,
}

/// The objects that answer at that endpoint.
pub(crate) struct PolicyService {
    profile_manager: ObjectRef,
    placement_solver: ObjectRef,
}

fn profile_id(name: &str, id: &str) -> Element {
    Element::new(name).field("uniqueId", id)
}

impl Session {
    /// Every policy that a VM can be given.
    pub async fn storage_policies(&self) -> Result<Vec<StoragePolicy>, Error> {
        let manager = &self.policy_service().await?.profile_manager;
        let query = method("PbmQueryProfile", manager)
            .with(Element::new("resourceType").field("resourceType", "STORAGE"))
            .field("profileCategory", "REQUIREMENT");
        let listed = self.call_policy_service(query).await?;
        let ids = listed.children_named("returnval").filter_map(|id| id.text_at("uniqueId"));
        let ids: Vec<_> = ids.map(|id| profile_id("profileIds", id)).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let read = method("PbmRetrieveContent", manager).with_all(ids);
        let profiles = self.call_policy_service(read).await?;
        let policies = profiles.children_named("returnval").filter_map(|profile| {
            let (id, name) = (profile.text_at("profileId.uniqueId")?, profile.text_at("name")?);
            Some(StoragePolicy { id: id.to_owned(), name: name.to_owned() })
        });
        Ok(policies.collect())
    }

    /// The id of each datastore that vCenter judged, and why it does not satisfy the policy if not.
    pub async fn check_storage_policy(
        &self,
        policy_id: &str,
        datastores: &[ObjectRef],
    ) -> Result<Vec<(String, Option<Fault>)>, Error> {
        let hubs = datastores.iter().map(|datastore| {
            Element::new("hubsToSearch")
                .field("hubType", &datastore.kind)
                .field("hubId", &datastore.id)
        });
        let requirement = Element::new("placementSubjectRequirement")
            .typed("PbmPlacementCapabilityProfileRequirement")
            .with(profile_id("profileId", policy_id));
        let solver = &self.policy_service().await?.placement_solver;
        let request = method("PbmCheckRequirements", solver).with_all(hubs).with(requirement);
        let reply = self.call_policy_service(request).await?;
        let results = reply.children_named("returnval").filter_map(|result| {
            let objection = result.at("error").map(Fault::from_localized);
            Some((result.text_at("hub.hubId")?.to_owned(), objection))
        });
        Ok(results.collect())
    }

    async fn policy_service(&self) -> Result<&PolicyService, Error> {
        let ask = async || {
            let this = ObjectRef::new("PbmServiceInstance", "ServiceInstance");
            let reply =
                self.call_policy_service(method("PbmRetrieveServiceContent", &this)).await?;
            let object = |path| reply.reference_at(path).ok_or_else(|| Error::lacking(path));
            Ok(PolicyService {
                profile_manager: object("returnval.profileManager")?,
                placement_solver: object("returnval.placementSolver")?,
            })
        };
        self.policy_service.get_or_try_init(ask).await
    }
}
