//! Fields that several requests share.

use std::time::Duration;

use mooring_proto::v1::Problem;
use prost::Message;

use crate::problem::invalid;

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;
/// A page ends with the item that passes this, well within the 4 MiB that gRPC clients take.
const FULL_PAGE_BYTES: usize = 1 << 20;
/// Marks a token as ours, and leaves room for other formats.
const TOKEN_PREFIX: &str = "after:";

pub fn check_request_id(id: &str) -> Result<(), Problem> {
    const MAX_CHARS: usize = 128;
    if id.chars().count() > MAX_CHARS {
        return Err(invalid("request_id", format!("longer than {MAX_CHARS} characters")));
    }
    Ok(())
}

/// Each entry of a list costs a search of the inventory, or a call to vCenter.
pub fn check_length<T>(field: &str, list: &[T]) -> Result<(), Problem> {
    const MAX_ENTRIES: usize = 256;
    if list.len() > MAX_ENTRIES {
        return Err(invalid(field, format!("has more than {MAX_ENTRIES} entries")));
    }
    Ok(())
}

/// Names are quoted in warnings and errors, which are kept and sent to every watcher.
pub fn check_text(field: &str, text: &str) -> Result<(), Problem> {
    const MAX_BYTES: usize = 2048;
    if text.len() > MAX_BYTES {
        return Err(invalid(field, format!("is longer than {MAX_BYTES} bytes")));
    }
    Ok(())
}

/// A duration of zero counts as unset.
pub fn optional_duration(
    field: &str,
    duration: Option<prost_types::Duration>,
) -> Result<Option<Duration>, Problem> {
    // Adding more to a point in time could overflow.
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let duration = duration.map(Duration::try_from).transpose();
    let duration = duration.map_err(|_| invalid(field, "must not be negative"))?;
    Ok(duration.filter(|duration| !duration.is_zero()).map(|duration| duration.min(LONGEST)))
}

/// Which part of an ordered list is asked for.
pub struct PageRequest<'a> {
    size: usize,
    /// The key of the previous page's last item; empty on the first page.
    pub after: &'a str,
}

impl<'a> PageRequest<'a> {
    pub fn parse(size: i32, token: &'a str) -> Result<Self, Problem> {
        let size = match usize::try_from(size) {
            Err(_) => return Err(invalid("page_size", "must not be negative")),
            Ok(0) => DEFAULT_PAGE_SIZE,
            Ok(size) => size.min(MAX_PAGE_SIZE),
        };
        let after = if token.is_empty() { Some("") } else { token.strip_prefix(TOKEN_PREFIX) };
        let after = after.ok_or_else(|| invalid("page_token", "it is not from an earlier page"))?;
        Ok(Self { size, after })
    }

    /// Takes the page from the items that follow `after`, and makes the next token.
    pub fn fill<T: Message>(
        &self,
        rest: impl Iterator<Item = T>,
        key: impl Fn(&T) -> &str,
    ) -> (Vec<T>, String) {
        let mut rest = rest.peekable();
        let (mut items, mut bytes) = (Vec::new(), 0);
        while items.len() < self.size
            && bytes < FULL_PAGE_BYTES
            && let Some(item) = rest.next()
        {
            bytes += item.encoded_len();
            items.push(item);
        }
        let last = items.last().filter(|_| rest.peek().is_some());
        let token = last.map(|item| format!("{TOKEN_PREFIX}{}", key(item))).unwrap_or_default();
        (items, token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_of_large_items_ends_early_and_leads_to_the_rest() {
        let items = (0..1000).map(|number| format!("{number:04}{}", "x".repeat(100_000)));
        let (page, token) = PageRequest::parse(1000, "").unwrap().fill(items, |item| &item[..4]);
        assert_eq!((page.len(), &*token), (11, "after:0010"));
    }
}
