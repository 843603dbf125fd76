//! Takes each request to its review, within the memory that all of them share.

use std::{net::IpAddr, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes, HttpBody},
    extract::{ConnectInfo, State},
    routing::{MethodRouter, post},
};
use http::{StatusCode, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use mooring_api::manifests::{
    guards::Guard,
    webhooks::{CONVERSION_PATH, Hook},
};
use mooring_limits::{Budget, Exhausted, Reservation, json_weight};
use mooring_syntax::text::clipped;

use super::{conversion, guards, review};

/// Two objects of the largest size that an API server stores.
const ADMISSION_LIMIT: usize = 8 << 20;
/// An API server sends a whole list at once.
const CONVERSION_LIMIT: usize = 128 << 20;
/// An API server waits no longer for a webhook.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// Of an object under admission: as sent, as defaulted, as decoded, and as compared.
const COPIES: usize = 4;

/// Any pod can reach the webhooks, so memory is shared out by address.
#[derive(Clone)]
pub struct Peer(pub IpAddr);

type Refusal = (StatusCode, String);

pub fn routes(budget: Budget) -> Router {
    let mut router =
        Router::new().route(CONVERSION_PATH, answer(CONVERSION_LIMIT, conversion::convert));
    for hook in Hook::ALL {
        for kind in hook.kinds() {
            router = router
                .route(&hook.path(kind), admission(move |body| review::admit(hook, kind, body)));
        }
    }
    for guard in Guard::ALL {
        router = router.route(&guard.path(), admission(move |body| guards::admit(guard, body)));
    }
    router.with_state(budget)
}

fn admission(
    admit: impl Fn(&[u8]) -> anyhow::Result<String> + Copy + Send + Sync + 'static,
) -> MethodRouter<Budget> {
    answer(ADMISSION_LIMIT, move |body, memory| {
        memory.grow(COPIES * json_weight(body))?;
        Ok(admit(body)?.into_bytes())
    })
}

fn answer(
    limit: usize,
    review: impl Fn(&[u8], &mut Reservation) -> anyhow::Result<Vec<u8>> + Copy + Send + Sync + 'static,
) -> MethodRouter<Budget> {
    post(
        move |State(budget): State<Budget>,
              ConnectInfo(Peer(peer)): ConnectInfo<Peer>,
              body: Body| async move {
            let mut memory = budget.open(&peer.to_string());
            let body = tokio::time::timeout(BODY_TIMEOUT, read(body, limit, &mut memory)).await;
            let body = body.map_err(|_| {
                (StatusCode::REQUEST_TIMEOUT, "the request did not arrive in time".to_owned())
            })??;
            // A long list takes long enough to delay the renewal of the leader's Lease.
            let reviewed = tokio::task::spawn_blocking(move || {
                let bytes = review(&body, &mut memory)?;
                drop(body);
                memory.resize(bytes.len())?;
                anyhow::Ok(Answer { bytes, _memory: memory })
            });
            match reviewed.await {
                Ok(Ok(answer)) => {
                    Ok(([(CONTENT_TYPE, "application/json")], Bytes::from_owner(answer)))
                }
                Ok(Err(error)) => Err(error.downcast().map_or_else(
                    |error| {
                        (StatusCode::BAD_REQUEST, clipped(&format!("not a review: {error}"), 1000))
                    },
                    out_of_memory,
                )),
                Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
            }
        },
    )
}

async fn read(mut body: Body, limit: usize, memory: &mut Reservation) -> Result<Vec<u8>, Refusal> {
    let too_large =
        || (StatusCode::PAYLOAD_TOO_LARGE, format!("the request exceeds {} MiB", limit >> 20));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame
            .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?
            .into_data()
            .unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(too_large());
        }
        memory.grow_patiently(data.len()).await.map_err(out_of_memory)?;
        mooring_limits::append(&mut bytes, &data, limit);
    }
    Ok(bytes)
}

fn out_of_memory(exhausted: Exhausted) -> Refusal {
    (StatusCode::TOO_MANY_REQUESTS, exhausted.to_string())
}

/// It counts until the client has read it.
struct Answer {
    bytes: Vec<u8>,
    _memory: Reservation,
}

impl AsRef<[u8]> for Answer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
