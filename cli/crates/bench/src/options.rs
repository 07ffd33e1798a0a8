//! What a run is asked to do.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use zheap_host::Ids;

/// How large and how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Smoke,
    Laptop,
    Paper,
}

impl Profile {
    pub fn name(self) -> &'static str {
        match self {
            Self::Smoke => "smoke",
            Self::Laptop => "laptop",
            Self::Paper => "paper",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMethod {
    Heap,
    Zheap,
}

impl AccessMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Heap => "heap",
            Self::Zheap => "zheap",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Heap, Self::Zheap]
            .into_iter()
            .find(|method| method.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// Names of built-in scenarios, or paths.
    pub scenarios: Vec<String>,
    /// Also every built-in scenario that the server allows.
    pub all: bool,
    pub profile: Profile,
    /// Empty for all.
    pub cases: Vec<String>,
    pub output: Option<PathBuf>,
    /// Replace earlier results instead of resuming from them.
    pub fresh: bool,
    pub label: Option<String>,
    pub all_metrics: bool,
    pub load: Load,
    pub server: Server,
}

/// Values stay text here, since they are validated with those from scenario files.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    /// Those that every load has, such as `clients`.
    pub parameters: Vec<(&'static str, String)>,
    /// Any parameter, with one value or a list to sweep.
    pub set: Vec<(String, String)>,
    pub sides: Option<[AccessMethod; 2]>,
    pub load_cpus: Option<Ids>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub temp_server: bool,
    pub pg_config: Option<PathBuf>,
    pub work_dir: Option<PathBuf>,
    /// Of the throwaway server.
    pub settings: Vec<(String, String)>,
    /// Who runs the throwaway server under root.
    pub server_user: Option<String>,
}
