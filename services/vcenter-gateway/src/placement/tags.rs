//! Whether objects bear a tag.

use std::collections::BTreeSet;

use mooring_proto::v1::TagRequirement;
use mooring_vsphere::{Error, Fault, ObjectRef, RestSession};

/// Starts from what is attached: finding a tag by its name would mean reading every category.
pub(super) async fn first_without_tag<'a>(
    rest: &RestSession,
    wanted: &TagRequirement,
    objects: &'a [ObjectRef],
) -> Result<Option<&'a ObjectRef>, Error> {
    let attached = rest.attached_tags(objects).await?;
    let candidates: BTreeSet<_> = attached.iter().map(|(_, tag)| tag).collect();
    for tag in candidates {
        match is_wanted(rest, tag, wanted).await {
            Ok(true) => {
                let bears =
                    |object: &ObjectRef| attached.contains(&(object.id.clone(), tag.clone()));
                return Ok(objects.iter().find(|object| !bears(object)));
            }
            Ok(false) => {}
            // Someone else's tag, which may be hidden from us or have just been deleted.
            Err(Error::Fault(fault))
                if [Fault::REST_NOT_FOUND, Fault::REST_UNAUTHORIZED].contains(&&*fault.kind) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(objects.first())
}

async fn is_wanted(rest: &RestSession, id: &str, wanted: &TagRequirement) -> Result<bool, Error> {
    let tag = rest.tag(id).await?;
    Ok(tag.name == wanted.tag
        && (tag.category_id == wanted.category
            || rest.category_name(&tag.category_id).await? == wanted.category))
}
