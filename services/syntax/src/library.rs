//! How a template names an item of a Content Library.

const SCHEME: &str = "library://";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LibraryItem {
    pub library: String,
    pub item: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("write library://LIBRARY/ITEM, with %2f for a slash in the library's name")]
pub struct InvalidLibraryItem;

impl LibraryItem {
    /// `None` for a template that is named in another way.
    pub fn parse(template: &str) -> Option<Result<Self, InvalidLibraryItem>> {
        let (scheme, path) = template.trim().split_at_checked(SCHEME.len())?;
        let name = |text: &str| text.replace("%2f", "/").replace("%2F", "/").replace("%25", "%");
        scheme.eq_ignore_ascii_case(SCHEME).then(|| {
            let parts = path
                .split_once('/')
                .filter(|(library, item)| !library.is_empty() && !item.is_empty());
            let (library, item) = parts.ok_or(InvalidLibraryItem)?;
            Ok(Self { library: name(library), item: name(item) })
        })
    }
}

impl std::fmt::Display for LibraryItem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let escaped = |name: &str| name.replace('%', "%25").replace('/', "%2f");
        write!(f, "{SCHEME}{}/{}", escaped(&self.library), escaped(&self.item))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn it_is_read_as_people_type_it() {
        let expected = LibraryItem { library: "node images".into(), item: "ubuntu/24".into() };
        assert_eq!(LibraryItem::parse(" Library://node images/ubuntu/24\r\n"), Some(Ok(expected)));
        for incomplete in ["library://", "library://a", "library://a/", "library:///b"] {
            assert_eq!(LibraryItem::parse(incomplete), Some(Err(InvalidLibraryItem)));
        }
        assert_eq!(LibraryItem::parse("library/a/b"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_names_are_read_back(library in "(%|/|2f|25|é){1,6}", item in "(%|/|2F|25|é){1,6}") {
            let named = LibraryItem { library, item };
            prop_assert_eq!(LibraryItem::parse(&named.to_string()), Some(Ok(named)));
        }
    }
}
