//! How much memory a service has, and how much its input will take.

use bytesize::ByteSize;

use crate::Budget;

const LEAST: ByteSize = ByteSize::mib(32);

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct MemoryLimit {
    /// The memory that this process may use, such as 1Gi. Input that would take it past that is
    /// refused. The chart passes the container's own limit.
    #[arg(long, value_name = "SIZE", env = "MOORING_MEMORY_LIMIT", default_value = "1Gi")]
    #[arg(value_parser = parse_size)]
    memory_limit: usize,
}

impl MemoryLimit {
    /// A budget of so many sixteenths of the limit.
    pub fn budget(self, purpose: &'static str, sixteenths: usize) -> Budget {
        Budget::new(purpose, self.memory_limit / 16 * sixteenths)
    }
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let size = text.trim().parse::<ByteSize>().ok().filter(|size| *size >= LEAST);
    size.and_then(|size| size.as_u64().try_into().ok())
        .ok_or("write a size of at least 32Mi, such as 512Mi or 2Gi")
}

/// Adds a piece to a body that is being received.
///
/// A large one gets address space for `most` bytes at once, which costs nothing until it is written and
/// goes back to the system whole. Growing by steps would leave the heap with as much again in holes.
pub fn append(body: &mut Vec<u8>, piece: &[u8], most: usize) {
    const LARGE: usize = 512 << 10;
    if body.len() + piece.len() > LARGE {
        body.reserve_exact(most.saturating_sub(body.len()));
    }
    body.extend_from_slice(piece);
}

/// No less than what this JSON takes once it is parsed into a tree, which for a hostile document
/// is a hundred times its length.
pub fn json_weight(json: &[u8]) -> usize {
    /// The first node of a map, and the first allocation of a list.
    const MAP: usize = 640;
    const LIST: usize = 160;
    const ENTRY: usize = 64;
    let structure = json.windows(2).map(|pair| match pair {
        b"{}" | b"[]" => 0,
        [b'{', _] => MAP,
        [b'[', _] => LIST,
        [b',' | b':', _] => ENTRY,
        _ => 0,
    });
    json.len() + structure.sum::<usize>()
}

/// Gives back what a large load has freed. glibc keeps it otherwise, wherever live data lies above it.
#[allow(unsafe_code, reason = "the call has no safe wrapper")]
pub fn release_free_memory() {
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_written_as_in_kubernetes() {
        for text in ["1Gi", " 1024mi\n", "1073741824", "1 GiB"] {
            assert_eq!(parse_size(text), Ok(1 << 30), "{text}");
        }
        assert!(["", "1", "lots", "-1Gi"].iter().all(|text| parse_size(text).is_err()));
    }

    #[test]
    fn structure_weighs_more_than_text() {
        let text = format!("{:?}", "a".repeat(8000));
        let maps = format!("[{}0]", r#"{"a":0},"#.repeat(1000));
        assert_eq!(json_weight(text.as_bytes()), 8002);
        assert!(json_weight(maps.as_bytes()) > 700_000);
    }
}
