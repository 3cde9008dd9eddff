//! Runs the command as a user would, against a scripted server that this same program plays.

/// Lists a module's tests. One that is left out is dead code, which the compiler reports.
macro_rules! trials {
    ($($(#[$condition:meta])* $name:ident,)*) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$($(#[$condition])* crate::trial(concat!(module_path!(), "::", stringify!($name)), $name)),*]
        }
    };
}

mod call;
mod changes;
mod config;
mod explain;
mod hosts;
mod http;
mod inspect;
mod late_tools;
mod lock;
mod lock_version_2;
mod lock_writing;
mod process;
mod project;
mod proxy;
mod restrictions;
mod scripted;
mod secrets;
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some(scripted::FLAG) {
        return scripted::serve();
    }
    let modules = [
        call::trials,
        changes::trials,
        config::trials,
        explain::trials,
        hosts::trials,
        http::trials,
        inspect::trials,
        late_tools::trials,
        lock::trials,
        lock_version_2::trials,
        lock_writing::trials,
        process::trials,
        project::trials,
        proxy::trials,
        restrictions::trials,
        secrets::trials,
    ];
    libtest_mimic::run(&Arguments::from_args(), modules.iter().flat_map(|trials| trials()).collect())
        .exit_code()
}

fn trial(path: &str, test: fn()) -> Trial {
    Trial::test(path.trim_start_matches("command::"), move || {
        test();
        Ok(())
    })
}
