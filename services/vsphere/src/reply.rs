//! Reads a reply within the memory that all replies share.

use mooring_limits::Reservation;
use reqwest::Response;

use crate::{Element, Error, Fault, secrets::Secrets};

const MAX_REPLY_BYTES: usize = 64 << 20;

/// `memory` grows by the body as it comes. A reply that stalls holds no more than it has sent.
pub(crate) async fn read(
    mut response: Response,
    memory: &mut Reservation,
) -> Result<Vec<u8>, Error> {
    let too_long = || Error::Malformed(format!("it exceeds {} MiB", MAX_REPLY_BYTES >> 20));
    if response.content_length().is_some_and(|length| length > MAX_REPLY_BYTES as u64) {
        return Err(too_long());
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(too_long());
        }
        memory.grow_patiently(chunk.len()).await?;
        mooring_limits::append(&mut bytes, &chunk, MAX_REPLY_BYTES);
    }
    Ok(bytes)
}

/// No less than what [`open_envelope`] takes, beside the bytes themselves.
pub(crate) fn xml_weight(xml: &[u8]) -> usize {
    let elements = xml.windows(2).filter(|pair| pair[0] == b'<' && pair[1] != b'/').count();
    // Each invalid byte becomes three, in a copy and again in the tree.
    let text = if str::from_utf8(xml).is_ok() { xml.len() } else { 6 * xml.len() };
    // An element is copied once, when its parent ends.
    text + elements * (Element::WEIGHT + size_of::<Element>())
}

/// The answer to a method, from a whole reply as it comes off the wire.
pub fn decode_reply(reply: &[u8], method: &str) -> Result<Element, Error> {
    open_envelope(reply, &format!("{method}Response"), &Secrets::default())
}

/// The `expected` element of a SOAP reply, or its fault.
pub(crate) fn open_envelope(
    bytes: &[u8],
    expected: &str,
    secrets: &Secrets,
) -> Result<Element, Error> {
    // One guest that reports a badly encoded name must not spoil the whole inventory.
    let text = String::from_utf8_lossy(bytes);
    let envelope = Element::parse(&text).map_err(|error| Error::Malformed(error.to_string()))?;
    let mut body =
        envelope.into_children("Body").next().ok_or_else(|| Error::lacking("SOAP body"))?;
    body.scrub(secrets);
    if let Some(fault) = body.at("Fault") {
        return Err(Fault::from_soap(fault).into());
    }
    body.into_children(expected).next().ok_or_else(|| Error::lacking(expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_method_s_own_response_is_an_answer() {
        let open =
            |xml: &str| open_envelope(xml.as_bytes(), "FindAllByUuidResponse", &Secrets::default());
        assert!(open("<Envelope><Body><FindAllByUuidResponse/></Body></Envelope>").is_ok());
        for other in ["", "<html><body>Sign in</body></html>", "<Envelope><Body/></Envelope>"] {
            assert!(open(other).unwrap_err().may_have_acted(), "{other}");
        }
        let fault =
            "<Envelope><Body><Fault><faultstring>no</faultstring></Fault></Body></Envelope>";
        assert!(!open(fault).unwrap_err().may_have_acted());
    }
}
