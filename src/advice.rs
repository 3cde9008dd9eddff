//! Advice for a call of a method that a type does not have, such as one with rmcp's name for it.
//!
//! Each such name is declared in an impl whose bound never holds. So it cannot be called, and does not hide a
//! method of a user's trait, but the compiler's error has the message of that bound. For a call through a
//! reference, the error has only the name of the bound, so that is the advice in short.

#![allow(non_camel_case_types, clippy::new_ret_no_self)]

macro_rules! advice {
    ($(impl<$($parameter:ident),*> $ty:ty { $($rows:tt)* })*) => {
        $(advice!(@rows [$($parameter),*] $ty, $($rows)*);)*
    };
    (@rows $parameters:tt $ty:ty, $($($method:ident($($receiver:tt)*))|+ => $bound:ident $message:literal, $label:literal;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = $label)]
        pub trait $bound {}

        advice!(@impl $parameters $ty: $bound { $(pub fn $method($($receiver)*) {})+ });
    )*};
    (@impl [$($parameter:ident),*] $ty:ty: $bound:ident $methods:tt) => {
        // Without `for<'a>`, a bound that has no parameter and does not hold would be an error here.
        #[doc(hidden)]
        impl<$($parameter),*> $ty where for<'a> Self: $bound $methods
    };
}

#[cfg(feature = "client")]
advice! {
    impl<S, V> crate::Client<S, V> {
        new() | connect() => use_client_builder
            "a client is made by a builder",
            "write `Client::builder(name, version)`, then `.policy(..)` and `.connect::<Tools>(target)`";
        call_tool(&self) => use_tools_call
            "a client's methods are named after the wire", "use `tools_call(name, arguments)`";
        list_tools(&self) | list_all_tools(&self) => use_tools_list
            "a client's methods are named after the wire", "use `tools_list()`";
        get_prompt(&self) => use_prompts_get
            "a client's methods are named after the wire", "use `prompts_get(name, arguments)`";
        list_prompts(&self) | list_all_prompts(&self) => use_prompts_list
            "a client's methods are named after the wire", "use `prompts_list()`";
        read_resource(&self) => use_resources_read
            "a client's methods are named after the wire", "use `resources_read(uri)`";
        list_resources(&self) | list_all_resources(&self) => use_resources_list
            "a client's methods are named after the wire", "use `resources_list()`";
        cancel(&self) | disconnect(&self) | shutdown(&self) => use_close
            "a client ends its connection with `close`", "call `.close().await`; to cancel one call, drop it";
        has(&self) | supports(&self) | capabilities(&self) => use_try_with
            "a client checks for a capability with `try_with`",
            "call `.try_with::<Prompts>()` and use the client that it gives; `record()` has all that was advertised";
    }

    impl<P, V> crate::client::ClientBuilder<P, V> {
        build(self) | serve(self) => use_connect
            "a client's builder ends with `connect`",
            "call `.connect::<Tools>(target)` with the set that you need, or `.connect_contract::<..>(target)`";
        lock(self) | allow_all(self) | allow_tools(self) => use_policy
            "what a client may use is given as a policy",
            "call `.policy(lock.policy())`, or `.policy(Policy::allow_tools([..]))`";
    }

    impl<M, S> crate::client::Task<M, S> {
        text(&self) | failed(&self) | wait(&self) => await_result_first
            "a task is not yet the tool's result", "call `.result().await?` first";
    }
}

#[cfg(feature = "server")]
advice! {
    impl<> crate::Server {
        new() => use_server_builder
            "a server is made by a builder", "write `Server::builder(name, version)`, then its handlers and `.build()?`";
        run(&self) | start(&self) | serve_stdio(&self) => use_serve
            "a server runs with `serve`", "call `.serve(Stream::stdio()).await`";
    }

    impl<T, V> crate::server::ServerBuilder<T, V> {
        serve(self) | serve_http(self) | http(self) | in_memory(self) | write_lock(self) | check_consumers(self) => call_build_first
            "this server has not been built yet", "call `.build()?` first";
        capabilities(self) | enable_tools(self) | enable_prompts(self) | enable_resources(self) | enable_logging(self) => add_a_handler
            "a server advertises only what it implements",
            "add a handler, as with `.tool(..)`; for logging and announcements, call `.handle::<Logging>()`";
    }

    impl<S, T, V> crate::server::Context<S, T, V> {
        create_message(&self) | create_elicitation(&self) | list_roots(&self) | peer(&self) => use_sample_elicit_or_roots
            "a handler asks the client through `sample`, `elicit` or `roots`",
            "use one of those, with its capability in the set of the `Context`";
        log(&self) | resource_updated(&self) | notify_resource_updated(&self) | notify_tool_list_changed(&self) => use_a_server_handle
            "a server logs and announces changes through a `ServerHandle`",
            "call `builder.handle::<Logging>()` with the set that you need, and keep the handle in the state";
    }

    impl<S, V> crate::server::SamplingRequest<S, V> {
        or_rerun(self) | send(self) => call_ask_first
            "this request for the model has not been asked yet", "write `.ask().or_rerun()?`";
    }

    impl<T> crate::server::Input<T> {
        unwrap(self) | expect(self) | map_err(self) | accepted(self) | text(self) => call_or_rerun_first
            "the client may not have answered yet", "call `.or_rerun()?` first";
    }
}
