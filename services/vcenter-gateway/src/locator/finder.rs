//! What govmomi's Finder makes of a name or a path. A scenario holds the two against each other.
//!
//! The Finder walks down from a root. This walks up from each candidate, which needs no index of children.

use std::borrow::Cow;

use super::{Located, glob::Glob, is_under};
use crate::inventory::{Inventory, Place, PlaceKind};

/// As a path's last part, it stands for everything at any depth.
const ANY_DEPTH: &str = "...";

/// The ids and names from below the root folder down to an object.
type Route<'a> = Vec<(&'a str, Cow<'a, str>)>;

/// A name is looked for at any depth `within`. A relative path begins at `start`.
pub(super) fn find<'a, T: Located>(
    inventory: &Inventory,
    candidates: &[&'a T],
    locator: &str,
    within: Option<&str>,
    start: &str,
) -> Vec<&'a T> {
    let Some(parts) = parts(locator) else { return Vec::new() };
    let is_rooted =
        locator.starts_with('/') || parts.first().is_some_and(|first| first.starts_with('.'));
    let (within, start) = if is_rooted { (None, &*inventory.root_folder) } else { (within, start) };
    let path =
        Path { inventory, globs: parts.iter().map(|part| Glob::new(part)).collect(), parts, start };
    let is_meant = |object: &&T| match locator.contains('/') {
        true => path.leads_to(*object),
        false => {
            path.may_end_in(&object.stored_name())
                && within.is_none_or(|top| is_under(inventory, *object, top))
        }
    };
    candidates.iter().copied().filter(is_meant).collect()
}

/// `None` for a path that climbs above its start.
fn parts(locator: &str) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    for part in super::segments(locator) {
        if part == ".." {
            parts.pop().or(locator.starts_with('/').then_some(""))?;
        } else {
            parts.push(part);
        }
    }
    Some(parts)
}

/// The Finder takes a name with a bare slash, as a standard network's can have, for a path.
fn last_part(name: &str) -> &str {
    name.trim_end_matches('/').rsplit('/').next().unwrap_or(name)
}

struct Path<'a> {
    inventory: &'a Inventory,
    parts: Vec<&'a str>,
    globs: Vec<Glob<'a>>,
    start: &'a str,
}

impl Path<'_> {
    fn may_end_in(&self, name: &str) -> bool {
        self.globs.last().is_some_and(|glob| glob.matches(last_part(name)))
    }

    fn leads_to(&self, object: &impl Located) -> bool {
        let name = object.stored_name();
        // The path of a compute cluster or a vApp stands for the pools directly in it.
        let parent = object.parent().and_then(|id| self.inventory.place(id));
        let is_pool = object.has_type("ResourcePool");
        let is_content = is_pool && parent.is_some_and(|it| it.type_name != "ResourcePool");
        let last = self.parts.last().copied();
        let is_possible = is_content
            || self.may_end_in(&name)
            || [Some(ANY_DEPTH), Some(last_part(&name))].contains(&last);
        is_possible
            && self.routes(object).iter().any(|route| self.follows(route, is_pool, is_content))
    }

    fn follows(&self, route: &Route, is_pool: bool, is_content: bool) -> bool {
        let is_from_root = *self.start == *self.inventory.root_folder;
        let skipped = route.iter().position(|(id, _)| *id == self.start).map(|at| at + 1);
        let Some(below) = skipped.or(is_from_root.then_some(0)).map(|skipped| &route[skipped..])
        else {
            return false;
        };
        if let Some((&ANY_DEPTH, above)) = self.parts.split_last() {
            // The Finder counts the object that the rest of the path names, unless that is a pool.
            return below.len() >= above.len() + usize::from(is_pool)
                && above.iter().zip(below).all(|(part, (_, name))| part == name);
        }
        let matched = self
            .globs
            .iter()
            .zip(below)
            .take_while(|(glob, (_, name))| glob.matches(last_part(name)))
            .count();
        if matched == self.parts.len() {
            return below.len() == matched || is_content && below.len() == matched + 1;
        }
        // Where the object's name does not match its part, the rest of the locator may still be the end of its path.
        let whole: String = route.iter().flat_map(|(_, name)| ["/", name]).collect();
        matched + 1 == below.len()
            && whole.ends_with(&format!("/{}", self.parts[matched..].join("/")))
    }

    fn routes<'a>(&'a self, object: &'a impl Located) -> Vec<Route<'a>> {
        let mut places: Vec<_> =
            self.inventory.places().filter(|place| object.is_shown_in(place)).collect();
        // A host's own list of networks is too long to watch for this, so it is taken to have its cluster's.
        let is_in_one = |place: &&Place| {
            place.kind == PlaceKind::Host
                && places.iter().any(|it| place.parent.as_ref() == Some(&it.id))
        };
        let hosts: Vec<_> = self.inventory.places().filter(is_in_one).collect();
        places.extend(hosts);
        places.extend(object.parent().and_then(|id| self.inventory.place(id)));

        let mut routes: Vec<_> =
            places.into_iter().flat_map(|place| self.routes_to(place)).collect();
        routes.extend((object.parent() == Some(&self.inventory.root_folder)).then(Route::new));
        routes.iter_mut().for_each(|route| route.push((object.id(), object.stored_name())));
        routes
    }

    /// A vApp is in a VM folder too. Which one is not watched, so any will do.
    fn routes_to<'a>(&'a self, place: &'a Place) -> Vec<Route<'a>> {
        let lineage = |place: &Place| Vec::from_iter(self.inventory.lineage(Some(&place.id)));
        let own = lineage(place);
        let mut lineages = Vec::new();
        if let Some(vapp) = own.iter().rposition(|above| above.type_name == "VirtualApp") {
            let folders = self.inventory.places().filter(|folder| folder.holds_vms()).map(lineage);
            let datacenter = |lineage: &[&'a Place]| {
                lineage.iter().find(|it| it.kind == PlaceKind::Datacenter).map(|it| &it.id)
            };
            lineages.extend(
                folders
                    .filter(|it| datacenter(it) == datacenter(&own))
                    .map(|it| [&own[..=vapp], &it].concat()),
            );
        }
        lineages.push(own);
        let route = |lineage: Vec<&'a Place>| {
            lineage.into_iter().rev().map(|it| (&*it.id, it.stored_name())).collect()
        };
        lineages.into_iter().map(route).collect()
    }
}
