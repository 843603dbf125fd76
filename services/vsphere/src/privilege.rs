//! What the account may do.

use crate::{Element, Error, ObjectRef, Session, session::method};

impl Session {
    /// Which of these privileges the session holds on an object.
    pub async fn granted(
        &self,
        object: &ObjectRef,
        privileges: &[&str],
    ) -> Result<Vec<String>, Error> {
        let manager = self.content().authorization_manager.as_ref();
        let manager = manager.ok_or_else(|| Error::lacking("authorization manager"))?;
        let request = method("HasPrivilegeOnEntities", manager)
            .reference("entity", object)
            .field("sessionId", &self.key)
            .with_all(privileges.iter().map(|id| Element::leaf("privId", id)));
        let reply = self.call(request).await?;
        let answers = reply.at("returnval").ok_or_else(|| Error::lacking("result"))?;
        let granted = answers
            .children_named("privAvailability")
            .filter(|answer| answer.at("isGranted").is_some_and(Element::is_true));
        Ok(granted.filter_map(|answer| answer.text_at("privId")).map(str::to_owned).collect())
    }
}
