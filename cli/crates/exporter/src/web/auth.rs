//! Basic authentication against bcrypt hashes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use headers::authorization::{Authorization, Basic};
use headers::{HeaderMap, HeaderMapExt};
use openssl::memcmp;
use openssl::sha::sha256;
use tokio::task::spawn_blocking;

/// Hashes by name. Never empty.
pub struct Users(BTreeMap<String, String>);

impl Users {
    pub fn new(hashes: BTreeMap<String, String>) -> Result<Self> {
        for (name, hash) in &hashes {
            ensure!(
                !name.contains(':'),
                "the name \"{name}\" has a colon, which HTTP cannot carry"
            );
            let parts = hash.parse::<bcrypt::HashParts>();
            ensure!(
                parts.is_ok_and(|parts| (4..=31).contains(&parts.get_cost())),
                "the password of \"{name}\" is no bcrypt hash; make one with htpasswd -nB"
            );
        }
        Ok(Self(hashes))
    }
}

/// bcrypt is slow by design, so a right password is remembered, and wrong ones get one core.
#[derive(Default)]
pub struct Verifier {
    /// For each hash, a digest of the password that last matched it.
    matched: Mutex<HashMap<String, [u8; 32]>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Verifier {
    pub async fn admits(&self, users: &Users, headers: &HeaderMap) -> bool {
        let Some(given) = headers.typed_get::<Authorization<Basic>>() else {
            return false;
        };
        let own_hash = users.0.get(given.username());
        // An unknown name takes as long as a known one, so that time does not give names away.
        let Some(hash) = own_hash.or(users.0.values().next()).cloned() else {
            return false;
        };
        let digest = sha256(format!("{hash}{}", given.password()).as_bytes());
        let matched = || self.matched.lock().unwrap_or_else(PoisonError::into_inner);
        let is_remembered = matched()
            .get(&hash)
            .is_some_and(|known| memcmp::eq(known, &digest));
        if own_hash.is_some() && is_remembered {
            return true;
        }

        // The work keeps the turn, since it goes on if its client leaves.
        let (turn, to_match) = (self.turn.clone().lock_owned().await, hash.clone());
        let verdict = spawn_blocking(move || {
            let _turn = turn;
            bcrypt::verify(given.password(), &to_match)
        });
        let is_right = matches!(verdict.await, Ok(Ok(true))) && own_hash.is_some();
        if is_right {
            matched().insert(hash, digest);
        }
        is_right
    }
}
