//! Keeps what was sent in confidence out of the faults that quote it, whole or in part.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

const MASK: &str = "[hidden]";
/// The shortest piece that is masked. Bootstrap data is full of ordinary words, which vCenter's
/// messages need.
const PIECE_OF_PASSWORD: usize = 6;
const PIECE_OF_DATA: usize = 12;
/// Shorter values, such as "base64", are no secrets.
const SHORTEST_DATA: usize = 8;
const SHORTEST_PASSWORD: usize = 4;
const SHORTEST_BASE64: usize = 24;

struct Secret {
    bytes: Vec<u8>,
    piece: usize,
}

/// Its secrets are masked for as long as it lives.
#[must_use]
pub struct Concealed {
    _secrets: Vec<Arc<Secret>>,
}

/// What has been sent to one vCenter.
#[derive(Default)]
pub(crate) struct Secrets(Mutex<Vec<Weak<Secret>>>);

impl Secrets {
    pub fn add_password(&self, password: &str) -> Concealed {
        // A fault may quote the request as it was on the wire.
        let escaped = quick_xml::escape::escape(password);
        self.add([password.as_bytes(), escaped.as_bytes()], PIECE_OF_PASSWORD, SHORTEST_PASSWORD)
    }

    pub fn add_data<'a>(&self, values: impl IntoIterator<Item = &'a [u8]>) -> Concealed {
        self.add(values, PIECE_OF_DATA, SHORTEST_DATA)
    }

    fn add<'a>(
        &self,
        values: impl IntoIterator<Item = &'a [u8]>,
        piece: usize,
        shortest: usize,
    ) -> Concealed {
        let secret = |value: &[u8]| {
            Arc::new(Secret { bytes: value.to_vec(), piece: piece.min(value.len()) })
        };
        let secrets: Vec<_> =
            values.into_iter().filter(|value| value.len() >= shortest).map(secret).collect();
        let mut all = self.0.lock();
        all.retain(|secret| secret.strong_count() > 0);
        all.extend(secrets.iter().map(Arc::downgrade));
        Concealed { _secrets: secrets }
    }

    fn current(&self) -> Vec<Arc<Secret>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// The bytes that masking has to go through.
    pub fn size(&self) -> usize {
        self.current().iter().map(|secret| secret.bytes.len()).sum()
    }

    /// The texts, less each piece of a secret. Base64 goes too, since a task's fault may quote data
    /// that another process sent.
    pub fn mask(&self, texts: &[&str]) -> Vec<String> {
        let mut pieces: HashMap<usize, HashSet<&[u8]>> = HashMap::new();
        let mut quoted: HashMap<usize, HashSet<&[u8]>> = HashMap::new();
        for secret in self.current() {
            let of_texts = pieces.entry(secret.piece).or_insert_with(|| {
                texts.iter().flat_map(|text| text.as_bytes().windows(secret.piece)).collect()
            });
            let found = secret.bytes.windows(secret.piece).filter_map(|piece| of_texts.get(piece));
            quoted.entry(secret.piece).or_default().extend(found);
        }
        let masked = texts.iter().map(|text| {
            let mut hidden = looks_encoded(text);
            for (&length, quoted) in &quoted {
                for (at, piece) in text.as_bytes().windows(length).enumerate() {
                    if quoted.contains(piece) {
                        hidden[at..at + length].fill(true);
                    }
                }
            }
            without(text, &hidden)
        });
        masked.collect()
    }
}

/// Marks each long word of mixed case and digits. A slash ends a word, so that paths stay.
fn looks_encoded(text: &str) -> Vec<bool> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'=');
    let words = text.as_bytes().chunk_by(|a, b| is_base64(a) && is_base64(b));
    let marks = words.flat_map(|word| {
        let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let is_encoded = word.len() >= SHORTEST_BASE64
            && capitals * 4 >= word.len()
            && word.iter().any(u8::is_ascii_lowercase);
        std::iter::repeat_n(is_encoded, word.len())
    });
    marks.collect()
}

fn without(text: &str, hidden: &[bool]) -> String {
    let mut shown = String::new();
    for (at, character) in text.char_indices() {
        if !hidden[at..at + character.len_utf8()].contains(&true) {
            shown.push(character);
        } else if !shown.ends_with(MASK) {
            shown.push_str(MASK);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_password_is_masked_as_typed_and_as_sent_until_it_is_let_go() {
        let secrets = Secrets::default();
        let concealed = secrets.add_password("t<p&s€cret");
        let texts = ["no t<p&s€cret!", "<password>t&lt;p&amp;s€cret</password>", "ends in s€cret"];
        assert_eq!(
            secrets.mask(&texts),
            ["no [hidden]!", "<password>[hidden]</password>", "ends in [hidden]"]
        );
        drop(concealed);
        assert_eq!(secrets.mask(&texts), texts);
    }

    #[test]
    fn base64_from_anyone_is_masked_and_vcenter_s_own_words_are_not() {
        let plain =
            "[ds1] /DC0/vm/Kubernetes/VirtualVmxnet3VrdmaOption 421E0102030405060708090A0B0C0D0E";
        let masked =
            Secrets::default().mask(&["bad I2Nsb3VkLWNvbmZpZwpydW5jbWQ6Cg== value", plain]);
        assert_eq!(masked, ["bad [hidden] value", plain]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_long_piece_of_data_survives(data in "[a-z .:]{12,300}", from in 0..288_usize, length in 12..300_usize) {
            let secrets = Secrets::default();
            let _concealed = secrets.add_data([data.as_bytes()]);
            let from = from.min(data.len() - 12);
            let text = format!("A{}B", &data[from..data.len().min(from + length)]);
            prop_assert_eq!(secrets.mask(&[&text]), ["A[hidden]B"]);
        }
    }
}
