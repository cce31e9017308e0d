//! The model, prices and settings that every session of one replay is played with, and their description.

use jiff::SignedDuration;
use om_engine::{HOST_SUMMARY, HostRule, ModelInfo, Prices, Session};
use serde_json::{Value, json};

use super::settings::Chosen;
use crate::args::ReplayArgs;

pub struct Terms {
    pub model: ModelInfo,
    pub cache_lifetime: SignedDuration,
    /// When the host compacts by itself, and how much it keeps.
    pub host: HostRule,
    worker_prices: Option<Prices>,
    chosen: Chosen,
}

impl Terms {
    pub fn new(args: &ReplayArgs, chosen: Chosen) -> Self {
        let ReplayArgs { prices, worker_prices, window, cache_lifetime, .. } = *args;
        let model = ModelInfo {
            id: "replay".into(),
            window,
            prices,
            cache_lifetime: Some(cache_lifetime),
            ..ModelInfo::default()
        };
        Self { model, cache_lifetime, host: HostRule::new(&chosen.host, window), worker_prices, chosen }
    }

    /// A session as the extension would start it.
    pub fn session(&self) -> Session {
        let mut session = Session::new(self.chosen.settings.clone(), self.model.clone());
        session.engine.host = self.chosen.host.clone();
        session.engine.worker_model =
            self.worker_prices.map(|prices| ModelInfo { prices, ..self.model.clone() });
        session
    }

    /// The assumptions, each with its subject.
    pub fn assumptions(&self) -> Vec<(&'static str, String)> {
        let model = format!(
            "{} window; {}; the cache lasts {:#} on the recorded clock.",
            self.model.window,
            describe(self.model.prices),
            self.cache_lifetime,
        );
        let workers = match self.session().engine.workers_paused() {
            Some(pause) => format!("Off ({pause})."),
            None => format!(
                "Their real requests, answered at once with filler of a real size and no reasoning, at {}.",
                self.worker_prices.map_or("the same prices".into(), describe),
            ),
        };
        let bare = self.host.limit.map_or("Never compacts.".into(), |limit| {
            format!(
                "Compacts past {limit}, keeps {}, and pays for a summary of {HOST_SUMMARY}.",
                self.host.keeps
            )
        });
        let changed = &self.chosen.changed;
        let settings = if changed.is_empty() {
            "The defaults.".into()
        } else {
            format!("The defaults, but for {}.", changed.join(", "))
        };
        let agent = "Does not react: it replies as recorded, whatever was cut. It reads a file again only to edit \
                     lines that it can no longer see.";
        vec![
            ("Model", model),
            ("Settings", settings),
            ("Agent", agent.into()),
            ("Workers", workers),
            ("Bare host", bare),
        ]
    }

    pub fn json(&self) -> Value {
        json!({
            "prices": self.model.prices,
            "workerPrices": self.worker_prices.unwrap_or(self.model.prices),
            "window": self.model.window,
            "cacheSeconds": self.cache_lifetime.as_secs_f64(),
            "settings": self.chosen.changed,
        })
    }
}

fn describe(prices: Prices) -> String {
    // Every digit is kept, and a single decimal is padded: $0.30, not $0.3.
    let price = |price: f64| {
        if price.fract() != 0.0 && (price * 10.0).fract() == 0.0 {
            format!("{price:.2}")
        } else {
            price.to_string()
        }
    };
    let [input, output, cache_read, cache_write] =
        [prices.input, prices.output, prices.cache_read, prices.cache_write].map(price);
    format!(
        "${input} input, ${output} output, ${cache_read} cache read and ${cache_write} cache write per \
         million tokens"
    )
}
