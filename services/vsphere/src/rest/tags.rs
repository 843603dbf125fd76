//! Tags, and what they are attached to.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Endpoint, RestSession, sentences};
use crate::{Error, Fault, ObjectRef};

const TAG: Endpoint = Endpoint::new("cis/tagging/tag", "com/vmware/cis/tagging/tag");
const CATEGORY: Endpoint = Endpoint::new("cis/tagging/category", "com/vmware/cis/tagging/category");
const ASSOCIATION: Endpoint =
    Endpoint::new("cis/tagging/tag-association", "com/vmware/cis/tagging/tag-association");

#[derive(Debug, Clone, Deserialize)]
pub struct Tag {
    pub name: String,
    pub category_id: String,
}

fn object_id(object: &ObjectRef) -> Value {
    json!({"type": object.kind, "id": object.id})
}

impl RestSession {
    pub async fn tag(&self, id: &str) -> Result<Tag, Error> {
        self.call("Tag.get", self.get(TAG, Some(id))).await
    }

    pub async fn category_name(&self, id: &str) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Category {
            name: String,
        }
        let request = self.get(CATEGORY, Some(id));
        Ok(self.call::<Category>("Category.get", request).await?.name)
    }

    /// Pairs of an object's id and the id of a tag that it bears.
    pub async fn attached_tags(
        &self,
        objects: &[ObjectRef],
    ) -> Result<Vec<(String, String)>, Error> {
        #[derive(Deserialize)]
        struct Id {
            id: String,
        }
        #[derive(Deserialize)]
        struct Attached {
            object_id: Id,
            tag_ids: Option<Vec<String>>,
        }
        let body = json!({"object_ids": objects.iter().map(object_id).collect::<Vec<_>>()});
        let request = self.post(ASSOCIATION, None, Some("list-attached-tags-on-objects"), body);
        let all: Vec<Attached> =
            self.call("TagAssociation.list_attached_tags_on_objects", request).await?;
        let pairs = all.into_iter().flat_map(|Attached { object_id, tag_ids }| {
            tag_ids.into_iter().flatten().map(move |tag| (object_id.id.clone(), tag))
        });
        Ok(pairs.collect())
    }

    /// A tag that the object bears already is no error. Some may be attached though the call fails.
    pub async fn attach_tags(&self, object: &ObjectRef, tag_ids: &[String]) -> Result<(), Error> {
        let body = json!({"object_id": object_id(object), "tag_ids": tag_ids});
        let request = self.post(ASSOCIATION, None, Some("attach-multiple-tags-to-object"), body);
        let outcome: Value =
            self.call("TagAssociation.attach_multiple_tags_to_object", request).await?;
        match outcome["success"].as_bool() {
            Some(true) => Ok(()),
            Some(false) => Err(Fault::plain(
                "TagsNotAttached",
                sentences(&outcome["error_messages"], &self.client.secrets),
            )
            .into()),
            None => Err(Error::lacking("outcome")),
        }
    }
}
