//! The property collector: reading objects once, and following their changes.

use std::{sync::Arc, time::Duration};

use crate::{
    Element, Error, ObjectRef, Session,
    session::method,
    update::{ObjectUpdate, UpdateSet},
};

/// Keeps each page of an inventory to a few megabytes.
const MAX_OBJECT_UPDATES: u32 = 200;
/// Of one read. vCenter puts 100 objects on a page.
const MAX_PAGES: usize = 200;

/// The property paths wanted from objects of one type and its subtypes.
pub type Properties<'a> = (&'a str, &'a [&'a str]);

fn property_spec((kind, paths): &Properties<'_>) -> Element {
    let paths = paths.iter().map(|path| Element::leaf("pathSet", path));
    Element::new("propSet").field("type", kind).with_all(paths)
}

fn objects_listed(root: &ObjectRef, skip_root: bool, path: &str) -> Element {
    let traversal = Element::new("selectSet")
        .typed("TraversalSpec")
        .field("type", &root.kind)
        .field("path", path)
        .field("skip", false);
    Element::new("objectSet").reference("obj", root).field("skip", skip_root).with(traversal)
}

impl Session {
    /// Reads properties of one object, from vCenter itself. An object that does
    /// not exist is the fault `ManagedObjectNotFound`; `None` proves nothing.
    pub async fn read(
        &self,
        object: &ObjectRef,
        paths: &[&str],
    ) -> Result<Option<ObjectUpdate>, Error> {
        let spec = Element::new("specSet")
            .with(property_spec(&(&object.kind, paths)))
            .with(Element::new("objectSet").reference("obj", object).field("skip", false));
        Ok(self.retrieve(spec).await?.into_iter().next())
    }

    /// Reads the same properties of several objects of one type. It fails if one has gone.
    pub async fn read_each(
        &self,
        objects: &[ObjectRef],
        properties: Properties<'_>,
    ) -> Result<Vec<ObjectUpdate>, Error> {
        if objects.is_empty() {
            return Ok(vec![]);
        }
        let each = objects
            .iter()
            .map(|object| Element::new("objectSet").reference("obj", object).field("skip", false));
        self.retrieve(Element::new("specSet").with(property_spec(&properties)).with_all(each)).await
    }

    /// Reads properties of every object that `object` lists under `path`.
    pub async fn read_listed(
        &self,
        object: &ObjectRef,
        path: &str,
        properties: Properties<'_>,
    ) -> Result<Vec<ObjectUpdate>, Error> {
        let objects = objects_listed(object, true, path);
        self.retrieve(Element::new("specSet").with(property_spec(&properties)).with(objects)).await
    }

    async fn retrieve(&self, spec: Element) -> Result<Vec<ObjectUpdate>, Error> {
        let collector = &self.content().property_collector;
        let mut request =
            method("RetrievePropertiesEx", collector).with(spec).with(Element::new("options"));
        let mut objects = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.call_held(request, Duration::ZERO).await?;
            let Some(page) = reply.body.into_children("returnval").next() else {
                return Ok(objects);
            };
            let token = page.text_at("token").filter(|token| !token.is_empty()).map(str::to_owned);
            let memory = Arc::new(reply.memory);
            for content in page.into_children("objects") {
                objects.push(ObjectUpdate::parse(content, "propSet", Some(memory.clone()))?);
            }
            let Some(token) = token else { return Ok(objects) };
            request = method("ContinueRetrievePropertiesEx", collector).field("token", token);
        }
        Err(Error::Malformed(format!("it has more than {MAX_PAGES} pages")))
    }

    /// Makes a view of every object of these types in the inventory.
    pub async fn create_view(&self, types: &[&str]) -> Result<ObjectRef, Error> {
        let request = method("CreateContainerView", &self.content().view_manager)
            .reference("container", &self.content().root_folder)
            .with_all(types.iter().map(|kind| Element::leaf("type", kind)))
            .field("recursive", true);
        self.call_for_object(request).await
    }

    /// Adds a view's objects to what [`Self::wait_for_updates`] reports.
    pub async fn watch_view(
        &self,
        view: &ObjectRef,
        properties: &[Properties<'_>],
    ) -> Result<(), Error> {
        self.create_filter(view, true, "view", properties).await
    }

    /// Adds the task manager's `recentTask`, and the `info` of each task in it.
    pub async fn watch_recent_tasks(&self) -> Result<(), Error> {
        let properties: [Properties<'_>; 2] =
            [("TaskManager", &["recentTask"]), ("Task", &["info"])];
        self.create_filter(&self.content().task_manager, false, "recentTask", &properties).await
    }

    /// Reads the `info` of each recent task. vCenter need not report that one has joined them.
    pub async fn read_recent_tasks(&self) -> Result<Vec<ObjectUpdate>, Error> {
        self.read_listed(&self.content().task_manager, "recentTask", ("Task", &["info"])).await
    }

    /// Makes an empty list, and has the `info` of each task that is put on it reported.
    pub async fn watch_task_list(&self) -> Result<ObjectRef, Error> {
        let list =
            self.call_for_object(method("CreateListView", &self.content().view_manager)).await?;
        self.watch_view(&list, &[("Task", &["info"])]).await.map(|()| list)
    }

    /// Has the returned object reported as changed at each new event of these types.
    pub async fn watch_events(&self, type_ids: &[&str]) -> Result<ObjectRef, Error> {
        let manager = self.event_manager()?;
        let filter = Element::new("filter")
            .with_all(type_ids.iter().map(|id| Element::leaf("eventTypeId", id)));
        let events =
            self.call_for_object(method("CreateCollectorForEvents", manager).with(filter)).await?;
        let properties: Properties<'_> = ("EventHistoryCollector", &["latestPage"]);
        self.add_filter(Element::new("objectSet").reference("obj", &events), &[properties])
            .await
            .map(|()| events)
    }

    pub async fn modify_list(
        &self,
        list: &ObjectRef,
        add: &[ObjectRef],
        remove: &[ObjectRef],
    ) -> Result<(), Error> {
        let request = method("ModifyListView", list)
            .with_all(add.iter().map(|object| Element::pointing_to("add", object)))
            .with_all(remove.iter().map(|object| Element::pointing_to("remove", object)));
        self.call(request).await.map(drop)
    }

    async fn create_filter(
        &self,
        root: &ObjectRef,
        skip_root: bool,
        path: &str,
        properties: &[Properties<'_>],
    ) -> Result<(), Error> {
        self.add_filter(objects_listed(root, skip_root, path), properties).await
    }

    async fn add_filter(
        &self,
        objects: Element,
        properties: &[Properties<'_>],
    ) -> Result<(), Error> {
        let spec =
            Element::new("spec").with_all(properties.iter().map(property_spec)).with(objects);
        let request = method("CreateFilter", &self.content().property_collector)
            .with(spec)
            .field("partialUpdates", false);
        self.call_for_object(request).await.map(drop)
    }

    /// Waits for changes since `version`, which is empty at first. `None` means
    /// that nothing changed in `max_wait_seconds`.
    pub async fn wait_for_updates(
        &self,
        version: &str,
        max_wait_seconds: u32,
    ) -> Result<Option<UpdateSet>, Error> {
        let options = Element::new("options")
            .field("maxWaitSeconds", max_wait_seconds)
            .field("maxObjectUpdates", MAX_OBJECT_UPDATES);
        let request = method("WaitForUpdatesEx", &self.content().property_collector)
            .optional("version", Some(version).filter(|version| !version.is_empty()))
            .with(options);
        let reply = self.call_held(request, Duration::from_secs(max_wait_seconds.into())).await?;
        UpdateSet::in_response(reply.body, Some(reply.memory.into()))
    }
}
