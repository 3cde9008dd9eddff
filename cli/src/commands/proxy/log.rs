//! The file of `--log`, which gets a line of JSON for each event.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::failure::{Failure, Outcome};
use crate::{args, diagnostics, interrupt, text};

/// Without `--log` it discards what it gets.
#[derive(Clone)]
pub struct Log(Option<Arc<File>>);

impl Log {
    pub async fn open(arguments: &args::Proxy) -> Outcome<Self> {
        let Some(path) = arguments.log.clone() else { return Ok(Log(None)) };
        let in_use = [
            ("the lock file", Some(arguments.lock.as_path())),
            ("the config file", arguments.target.config.as_deref()),
            ("standard output", Some(Path::new("/dev/stdout"))),
        ];
        if let Some((what, _)) =
            in_use.iter().find(|(_, other)| other.is_some_and(|it| is_same_file(&path, it)))
        {
            return Err(Failure::usage(format!("`--log` names {what}; choose another file")));
        }
        interrupt::blocking(move || match File::options().create(true).append(true).open(&path) {
            Ok(file) => Ok(Log(Some(Arc::new(file)))),
            Err(error) => Err(Failure::usage(format!(
                "cannot write the log {}: {error}; choose another file",
                path.display()
            ))),
        })
        .await
    }

    /// Adds the time to `event`, which the caller has redacted. Each line is one write, so that several
    /// proxies can share a file.
    pub async fn append(&self, mut event: Value) {
        let Some(file) = self.0.clone() else { return };
        event["time"] = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().into();
        let line = text::escaped_json(&event.to_string()) + "\n";
        if let Err(error) = interrupt::blocking(move || (&*file).write_all(line.as_bytes())).await {
            diagnostics::warning(&format!("cannot write the log: {error}"));
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|file| (file.dev(), file.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| path.canonicalize().ok();
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
