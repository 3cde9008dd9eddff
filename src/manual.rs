//! The manual. It is also in the repository, under `docs`.
//!
//! Begin with [`getting_started`], or with the [`tutorial`] if you own both ends.

/// Makes a module of each page. Where the condition holds, the page's Rust snippets are doctests.
macro_rules! pages {
    (tested if $condition:meta; $($name:ident = $path:literal,)*) => { $(
        #[cfg(any(not(doctest), $condition))]
        #[doc = mcp_typestate_macros::manual_page!($path)]
        pub mod $name {}
    )* };
}

pages! {
    tested if all();
    architecture = "../docs/architecture.md",
    command = "../docs/command.md",
    config_files = "../docs/config-files.md",
    contracts = "../docs/contracts.md",
    debugging = "../docs/debugging.md",
    evolving = "../docs/evolving.md",
    formats = "../docs/formats.md",
    from_rmcp = "../docs/from-rmcp.md",
    gates = "../docs/gates.md",
    getting_started = "../docs/getting-started.md",
    guarantees = "../docs/guarantees.md",
    hooks = "../docs/hooks.md",
    limits = "../docs/limits.md",
    locking = "../docs/locking.md",
    performance = "../docs/performance.md",
    platforms = "../docs/platforms.md",
    policy = "../docs/policy.md",
    revisions = "../docs/revisions.md",
    server = "../docs/server.md",
    services = "../docs/services.md",
    sets = "../docs/sets.md",
    tasks = "../docs/tasks.md",
    verdicts = "../docs/verdicts.md",
}

pages! {
    tested if feature = "validation";
    validation = "../docs/validation.md",
}

pages! {
    tested if feature = "http-client";
    http_client = "../docs/http-client.md",
}

pages! {
    tested if feature = "http-server";
    http_server = "../docs/http-server.md",
}

// The host's crate tests the snippets of its pages, and examples/tutorial those of the tutorial.
pages! {
    tested if any();
    host = "../docs/host.md",
    proxy = "../docs/proxy.md",
    tutorial = "../docs/tutorial.md",
}
