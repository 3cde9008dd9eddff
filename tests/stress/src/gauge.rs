//! What this process holds.

use std::alloc::System;
use std::fs;
use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, Stats, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

pub fn allocated() -> Stats {
    ALLOCATOR.stats()
}

pub fn heap_bytes() -> usize {
    let stats = allocated();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

/// The time for which this process's threads have run. Unlike the clock, it does not count waiting for a core.
pub fn cpu_time() -> Duration {
    // The kernel brings a running thread's figure up to date when it stops running.
    std::thread::sleep(Duration::from_millis(1));
    let nanoseconds = |thread: fs::DirEntry| {
        let stat = fs::read_to_string(thread.path().join("schedstat")).expect("Linux's /proc");
        stat.split(' ').next().unwrap().parse::<u64>().unwrap()
    };
    Duration::from_nanos(fs::read_dir("/proc/self/task").unwrap().flatten().map(nanoseconds).sum())
}

/// Checks the most memory that has been resident: the program, the library and the scripted peer together.
#[track_caller]
pub fn peak_under(most_mib: u32) -> String {
    check("peak", status_mib("self", "VmHWM:"), most_mib)
}

/// As [`peak_under`], without the program's code. A debug build has over 20 MiB of that resident, which
/// would hide the data in a small bound.
#[track_caller]
pub fn peak_data_under(most_mib: u32) -> String {
    peak_data_of_under("self", most_mib)
}

/// As [`peak_data_under`], for the process with the id `pid`.
#[track_caller]
pub fn peak_data_of_under(pid: &str, most_mib: u32) -> String {
    check("peak data", status_mib(pid, "VmHWM:") - status_mib(pid, "RssFile:"), most_mib)
}

fn status_mib(pid: &str, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("Linux's /proc");
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB")).unwrap();
    kib.trim().parse::<f64>().unwrap() / 1024.0
}

#[track_caller]
fn check(what: &str, mib: f64, most_mib: u32) -> String {
    assert!(mib < most_mib.into(), "the {what} was {mib:.1} MiB, and the bound is {most_mib}");
    format!("{what} {mib:.1} MiB of {most_mib}")
}

#[derive(Debug, PartialEq)]
pub struct Held {
    tasks: usize,
    pub descriptors: usize,
    /// Zombies too.
    children: usize,
}

impl Held {
    pub fn now() -> Self {
        let us = std::process::id().to_string();
        let is_child = |process: &fs::DirEntry| {
            let stat = fs::read_to_string(process.path().join("stat")).unwrap_or_default();
            stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(1)) == Some(&us)
        };
        Held {
            tasks: tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
            children: fs::read_dir("/proc").unwrap().flatten().filter(is_child).count(),
        }
    }

    /// Waits for what was opened since to be gone.
    pub async fn assert_restored(&self) {
        for _ in 0..200 {
            if Held::now() == *self {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        assert_eq!(Held::now(), *self);
    }
}
