//! Storage policies. They have a SOAP endpoint of their own, which accepts the session's cookie.

use crate::{Element, Error, Fault, ObjectRef, Session, session::method};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoragePolicy {
    pub id: String,
    pub name: String,
    /// Such as encryption or replication. vCenter refuses a clone that carries such a policy.
    pub has_data_services: bool,
}

impl StoragePolicy {
    /// Reads the answer of `PbmRetrieveContent`.
    pub fn list(answer: &Element) -> Vec<Self> {
        // A data service is referred to as a component, or written out in its provider's namespace.
        const DATA_SERVICES: [&str; 3] =
            ["com.vmware.storageprofile.dataservice", "vmwarevmcrypt", "spm"];
        let policies = answer.children_named("returnval").filter_map(|profile| {
            let rule_sets = profile
                .at("constraints")
                .into_iter()
                .flat_map(|it| it.children_named("subProfiles"));
            let mut namespaces = rule_sets
                .flat_map(|rules| rules.children_named("capability"))
                .filter_map(|rule| rule.text_at("id.namespace"));
            Some(Self {
                id: profile.text_at("profileId.uniqueId")?.to_owned(),
                name: profile.text_at("name")?.to_owned(),
                has_data_services: namespaces.any(|namespace| DATA_SERVICES.contains(&namespace)),
            })
        });
        policies.collect()
    }

    /// Reads an answer that lists policies by their ids.
    pub fn ids(answer: &Element) -> Vec<&str> {
        answer.children_named("returnval").filter_map(|id| id.text_at("uniqueId")).collect()
    }

    /// Reads the answer of a check: the id of each datastore, and why it does not satisfy the policy if not.
    pub fn verdicts(answer: &Element) -> Vec<(String, Option<Fault>)> {
        let results = answer.children_named("returnval").filter_map(|result| {
            let objection = result.at("error").map(Fault::from_localized);
            Some((result.text_at("hub.hubId")?.to_owned(), objection))
        });
        results.collect()
    }
}

/// The objects that answer at that endpoint.
pub struct PolicyService {
    pub profile_manager: ObjectRef,
    pub placement_solver: ObjectRef,
}

impl PolicyService {
    /// Reads the answer of `PbmRetrieveServiceContent`.
    pub fn parse(answer: &Element) -> Result<Self, Error> {
        let object = |path| answer.reference_at(path).ok_or_else(|| Error::lacking(path));
        Ok(Self {
            profile_manager: object("returnval.profileManager")?,
            placement_solver: object("returnval.placementSolver")?,
        })
    }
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
        self.describe(manager, &self.call_policy_service(query).await?).await
    }

    /// The policy of a VM's own files.
    pub async fn storage_policy_of(&self, vm: &ObjectRef) -> Result<Option<StoragePolicy>, Error> {
        let manager = &self.policy_service().await?.profile_manager;
        let entity =
            Element::new("entity").field("objectType", "virtualMachine").field("key", &vm.id);
        let listed = self
            .call_policy_service(method("PbmQueryAssociatedProfile", manager).with(entity))
            .await?;
        Ok(self.describe(manager, &listed).await?.pop())
    }

    async fn describe(
        &self,
        manager: &ObjectRef,
        listed: &Element,
    ) -> Result<Vec<StoragePolicy>, Error> {
        let ids = StoragePolicy::ids(listed);
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let read = method("PbmRetrieveContent", manager)
            .with_all(ids.iter().map(|id| profile_id("profileIds", id)));
        Ok(StoragePolicy::list(&self.call_policy_service(read).await?))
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
        Ok(StoragePolicy::verdicts(&self.call_policy_service(request).await?))
    }

    async fn policy_service(&self) -> Result<&PolicyService, Error> {
        let ask = async || {
            let this = ObjectRef::new("PbmServiceInstance", "ServiceInstance");
            let reply =
                self.call_policy_service(method("PbmRetrieveServiceContent", &this)).await?;
            PolicyService::parse(&reply)
        };
        self.policy_service.get_or_try_init(ask).await
    }
}
