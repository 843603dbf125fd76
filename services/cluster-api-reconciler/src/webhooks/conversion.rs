//! Answers a ConversionReview. An API server sends a whole list at once, so only one of its objects
//! is ever held as a tree.

use std::fmt;

use mooring_api::v1beta1;
use mooring_limits::{Exhausted, Reservation, json_weight};
use serde::{
    Deserialize, Deserializer,
    de::{Error, SeqAccess, Visitor},
};
use serde_json::{json, value::RawValue};

/// A conversion keeps a copy of the object, and another of what it would lose.
const COPIES: usize = 3;

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: &'a str,
    objects: &'a RawValue,
}

enum Failure {
    Invalid(String),
    Exhausted(Exhausted),
}

impl From<Exhausted> for Failure {
    fn from(exhausted: Exhausted) -> Self {
        Self::Exhausted(exhausted)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// `memory` grows by the answer.
pub fn convert(body: &[u8], memory: &mut Reservation) -> anyhow::Result<Vec<u8>> {
    let Request { uid, desired_api_version, objects } =
        serde_json::from_slice::<Review>(body)?.request;
    anyhow::ensure!(
        uid.len().max(desired_api_version.len()) <= 256,
        "its uid or its version is too long"
    );
    let start = format!(
        r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{{"uid":{},"convertedObjects":["#,
        json!(uid)
    );
    let (mut answer, before) = (start.clone().into_bytes(), memory.bytes());
    let mut failure = None;
    let mut convert = |object: &RawValue| {
        memory.resize(before + answer.len() + COPIES * json_weight(object.get().as_bytes()))?;
        let converted = v1beta1::convert(serde_json::from_str(object.get())?, desired_api_version)
            .map_err(Failure::Invalid)?;
        if answer.len() > start.len() {
            answer.push(b',');
        }
        Ok(serde_json::to_writer(&mut answer, &converted)?)
    };
    let visited = objects
        .deserialize_seq(ForEach(|object| convert(object).map_err(|why| failure = Some(why))));
    let result = match failure {
        Some(Failure::Exhausted(exhausted)) => return Err(exhausted.into()),
        Some(Failure::Invalid(why)) => {
            answer = start.into_bytes();
            json!({"status": "Failure", "reason": "Invalid", "message": why})
        }
        None => visited.map(|()| json!({"status": "Success"}))?,
    };
    answer.extend(format!(r#"],"result":{result}}}}}"#).bytes());
    Ok(answer)
}

/// Visits the items of a list without collecting them, until one fails.
struct ForEach<F>(F);

impl<'de, F: FnMut(&'de RawValue) -> Result<(), ()>> Visitor<'de> for ForEach<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(item).map_err(|()| A::Error::custom("an item failed"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use mooring_limits::Budget;
    use serde_json::Value;

    use super::*;

    fn answer(objects: Value) -> anyhow::Result<Value> {
        let version = "infrastructure.cluster.x-k8s.io/v1beta2";
        let review =
            json!({"request": {"uid": "u", "desiredAPIVersion": version, "objects": objects}});
        let mut memory = Budget::new("webhook requests", 1 << 20).open("peer");
        Ok(serde_json::from_slice::<Value>(&convert(review.to_string().as_bytes(), &mut memory)?)?
            ["response"]
            .take())
    }

    fn object(spec: Value) -> Value {
        json!({"apiVersion": v1beta1::API_VERSION, "kind": "VSphereVM", "spec": spec})
    }

    #[test]
    fn one_object_that_fails_leaves_none_in_the_answer() {
        let response = answer(json!([object(json!({})), {"kind": "Pod"}])).unwrap();
        assert_eq!(
            [&response["result"]["status"], &response["convertedObjects"]],
            [&json!("Failure"), &json!([])]
        );
    }

    #[test]
    fn a_long_list_fits_where_one_object_of_as_many_maps_does_not() {
        let response = answer(vec![object(json!({"a": 0})); 1000].into()).unwrap();
        assert_eq!(response["convertedObjects"].as_array().unwrap().len(), 1000);
        let refusal = answer(json!([object(vec![json!({"a": 0}); 1000].into())])).unwrap_err();
        assert!(refusal.to_string().contains("--memory-limit"), "{refusal}");
    }
}
