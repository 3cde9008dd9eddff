//! What is measured.

use crate::work::Work;

#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub transport: Transport,
    pub work: Work,
    pub in_flight: usize,
    /// Requests in one round: a multiple of `in_flight`.
    pub requests: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    /// Both ends on one thread, with a byte pipe between them.
    Memory,
    /// The server is a child process.
    Stdio,
    /// As `Stdio`, where ours has the proxy between its ends as a third process. The others have none.
    Proxy,
    /// Both ends on one thread, with TCP on loopback between them.
    Http,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Stateless,
}

pub const CASES: [Case; 11] = [
    Case { name: "call", transport: Transport::Memory, work: Work::Echo, in_flight: 1, requests: 2048 },
    Case { name: "call-64", transport: Transport::Memory, work: Work::Echo, in_flight: 64, requests: 2048 },
    Case {
        name: "locked-20",
        transport: Transport::Memory,
        work: Work::EchoAmong(20),
        in_flight: 1,
        requests: 512,
    },
    Case {
        name: "locked-200",
        transport: Transport::Memory,
        work: Work::EchoAmong(200),
        in_flight: 1,
        requests: 512,
    },
    Case { name: "list-200", transport: Transport::Memory, work: Work::List, in_flight: 1, requests: 24 },
    Case { name: "stdio-64", transport: Transport::Stdio, work: Work::Echo, in_flight: 64, requests: 2048 },
    Case { name: "stdio", transport: Transport::Stdio, work: Work::Echo, in_flight: 1, requests: 256 },
    Case { name: "proxy-64", transport: Transport::Proxy, work: Work::Echo, in_flight: 64, requests: 2048 },
    Case { name: "proxy", transport: Transport::Proxy, work: Work::Echo, in_flight: 1, requests: 256 },
    Case { name: "large", transport: Transport::Memory, work: Work::Large, in_flight: 1, requests: 12 },
    Case { name: "http-64", transport: Transport::Http, work: Work::Echo, in_flight: 64, requests: 512 },
];

impl Era {
    pub const BOTH: [Era; 2] = [Era::Handshake, Era::Stateless];

    pub fn revision(self) -> &'static str {
        match self {
            Era::Handshake => "2025-11-25",
            Era::Stateless => "2026-07-28",
        }
    }
}
