//! The Node and Bun exports of Throughline. They convert and delegate to `host-pi`.
#![allow(missing_docs, reason = "napi's macros generate public items")]

use async_trait::async_trait;
use host_pi::{Timestamp, Transport};
use napi::bindgen_prelude::{Promise, PromiseRaw, create_custom_tokio_runtime};
use napi::threadsafe_function::ThreadsafeFunction;
use napi::{Env, Error, Result, Status};
use napi_derive::{module_init, napi};

/// The shim's function that calls a model: it takes a request and resolves to the reply, both as JSON.
///
/// The last argument makes the reference weak, or it would keep the host from exiting in print mode. The one
/// before it says that the function takes no leading error argument.
type Complete = ThreadsafeFunction<String, Promise<String>, String, Status, false, true>;

#[module_init]
fn init() {
    host_pi::silence_panics();
    // Jobs mostly wait, so one thread serves them all; napi's default is one for each core.
    if let Ok(runtime) = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build() {
        create_custom_tokio_runtime(runtime);
    }
}

/// What the shim holds: a [`host_pi::Extension`].
#[napi]
pub struct Extension(host_pi::Extension);

#[napi]
impl Extension {
    #[napi(constructor, catch_unwind)]
    pub fn new(host: String, agent_dir: String) -> Result<Self> {
        let host =
            serde_json::from_value(host.into()).map_err(|error| Error::from_reason(error.to_string()))?;
        Ok(Self(host_pi::Extension::new(host, agent_dir.into())))
    }

    /// Handles one event, after the `entries` that were stored since the last, and returns the reply. All are
    /// JSON. `from_root` says that the entries are the whole branch. `now` is the host's clock, in
    /// milliseconds.
    #[napi(catch_unwind)]
    pub fn dispatch(&mut self, event: String, entries: Vec<String>, from_root: bool, now: i64) -> String {
        self.0.dispatch(&event, &entries, from_root, Timestamp::from_millisecond(now).unwrap_or_default())
    }

    /// Runs the job that the last reply announced, with `complete` as its model.
    #[napi(catch_unwind)]
    pub fn run_job<'env>(&mut self, env: &'env Env, complete: Complete) -> Result<PromiseRaw<'env, ()>> {
        let job = self.0.take_job().ok_or_else(|| Error::from_reason("no job is waiting"))?;
        env.spawn_future(async move {
            job.run(Shim(complete)).await;
            Ok(())
        })
    }
}

/// Sends a job's requests to the model through the shim.
struct Shim(Complete);

#[async_trait]
impl Transport for Shim {
    async fn send(&self, request: String) -> std::result::Result<String, String> {
        // Plain `call_async` would let an exception kill the host.
        let reply = async { self.0.call_async_catch(request).await?.await };
        reply.await.map_err(|error| error.reason.clone())
    }
}
