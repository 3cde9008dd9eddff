//! Holds a server to the lock files of its consumers.

use std::fmt;
use std::path::{Path, PathBuf};

use super::state::ServerState;
use super::survey::Survey;
use crate::negotiation::Refusal;
use crate::text::{Escaped, debug_as_display, quoted_list};
use crate::{Consumer, LockError};

/// Why [`Server::check_consumers`](super::Server::check_consumers) failed. Its text names each consumer that
/// would break, with the item and an example.
#[derive(thiserror::Error)]
#[error(transparent)]
pub struct ConsumerError(Cause);

debug_as_display!(ConsumerError);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Lock(LockError),
    #[error("{0}")]
    Broken(Report),
}

#[derive(Debug)]
struct Report {
    folder: PathBuf,
    consumers: usize,
    /// A paragraph for each consumer that would break.
    broken: Vec<String>,
}

pub(super) fn check(server: &ServerState, folder: &Path) -> Result<(), ConsumerError> {
    let consumers = Consumer::read_folder(folder, Some(&server.config.settings.info.name))
        .map_err(|error| ConsumerError(Cause::Lock(error)))?;
    let broken: Vec<_> = consumers.iter().filter_map(|consumer| how_it_breaks(server, consumer)).collect();
    if broken.is_empty() {
        return Ok(());
    }
    Err(ConsumerError(Cause::Broken(Report {
        folder: folder.to_owned(),
        consumers: consumers.len(),
        broken,
    })))
}

/// What [`Consumer::check`] finds, and what no listing shows: the capabilities that the server and its
/// handlers need of the client.
fn how_it_breaks(server: &ServerState, consumer: &Consumer) -> Option<String> {
    let lock = consumer.lock();
    let Survey { record, refused_for, uncallable } = Survey::for_lock(server, lock);
    let heading = format!("the server would break the consumer `{}`:", Escaped::new(consumer.name()));
    if !refused_for.is_empty() {
        return Some(format!("{heading}\n  breaking: the server requires {}", undeclared(&refused_for)));
    }
    let needs: Vec<_> = (uncallable.iter())
        .filter(|(kind, name, _)| lock.approved(*kind).any(|approved| approved == name))
        .map(|(kind, name, unmet)| {
            format!("\n  breaking: the {kind} `{}` needs {}", Escaped::new(name), undeclared(unmet))
        })
        .collect();
    match consumer.check(&record) {
        Ok(()) if needs.is_empty() => None,
        Ok(()) => Some(heading + &needs.concat()),
        Err(broken) => Some(broken.to_string() + &needs.concat()),
    }
}

fn undeclared(unmet: &[Refusal]) -> String {
    let names = quoted_list(unmet.iter().map(|refusal| refusal.name.as_str()));
    format!("the client's {names}, which the lock does not declare")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { folder, consumers, broken } = self;
        broken.iter().try_for_each(|paragraph| writeln!(f, "{paragraph}"))?;
        write!(
            f,
            "that is {} of {consumers} in {}; undo the change, or first have each of them deploy a lock that accepts it",
            broken.len(),
            Escaped::whole(&folder.to_string_lossy())
        )
    }
}
