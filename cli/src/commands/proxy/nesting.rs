//! Keeps a proxy from starting itself without end, also through a script or through another proxy.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::args;
use crate::config::{Address, Entry};
use crate::failure::{Failure, Outcome};

/// Each proxy adds a hash of its lock's path and its target to this variable, for its servers.
const VARIABLE: &str = "MCP_TYPESTATE_PROXIES";
/// This ends a loop in which each proxy has other arguments.
const MAX_DEPTH: usize = 4;

/// The proxies that a server runs under.
pub struct Ancestry(String);

impl Ancestry {
    /// Fails if this proxy is already one of them.
    pub fn with_this_proxy(arguments: &args::Proxy) -> Outcome<Self> {
        let (inherited, own) = (env::var(VARIABLE).unwrap_or_default(), identity(arguments));
        let mut proxies: Vec<_> = inherited.split_whitespace().collect();
        if proxies.contains(&own.as_str()) || proxies.len() >= MAX_DEPTH {
            return Err(Failure::usage(format!(
                "this proxy was started by itself, or runs under {MAX_DEPTH} others"
            ))
            .hint("Keep the real servers in one config file, and the proxy in another."));
        }
        proxies.push(&own);
        Ok(Ancestry(proxies.join(" ")))
    }

    pub fn pass_to(&self, entry: &mut Entry) {
        if let Address::Program(program) = &mut entry.address {
            program.variables.push((VARIABLE.to_owned(), Some(self.0.clone())));
        }
    }
}

fn identity(args::Proxy { lock, target, .. }: &args::Proxy) -> String {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut hasher = DefaultHasher::new();
    (real(lock), target.config.as_deref().map(real), &target.server, &target.command).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
