//! Which model the workers may use.

use om_engine::ModelInfo;
use om_settings::WorkerModel;
use om_text::one_line;

use crate::App;

impl App {
    /// The provider and id of each model that the settings name, for the host to look up.
    pub fn configured_models(&self) -> Vec<(String, String)> {
        let memory = &self.engine.settings().memory;
        let configured = memory.model.iter().chain(&memory.global_model);
        configured.map(|model| (model.provider.clone(), model.id.clone())).collect()
    }

    /// Takes the agent's model, and those of the [configured ones](Self::configured_models) that the host knows.
    pub fn set_models(&mut self, agent: ModelInfo, known: Vec<ModelInfo>) {
        self.engine.model = agent;
        self.model_warnings.clear();
        self.engine.worker_model = self.allowed_worker_model().and_then(|choice| {
            let is_chosen = |model: &ModelInfo| model.provider == choice.provider && model.id == choice.id;
            let found = known.into_iter().find(is_chosen);
            if found.is_none() {
                self.warn_of_model(format!(
                    "the worker model {} is not available, so workers use the session's model.",
                    name(&choice)
                ));
            }
            found
        });
    }

    /// Warns once, and keeps the warning for the doctor until the models are set again.
    pub fn warn_of_model(&mut self, text: String) {
        self.outbox.warn_once(&text);
        self.model_warnings.push(text);
    }

    /// A cloned project may not send the conversation to a provider that the person does not already use.
    fn allowed_worker_model(&mut self) -> Option<WorkerModel> {
        let memory = &self.engine.settings().memory;
        let chosen = memory.model.clone()?;
        let global = memory.global_model.clone();
        let is_used = self.loaded.global_providers.contains(&chosen.provider)
            || self.engine.model.provider == chosen.provider
            || global.as_ref().is_some_and(|global| global.provider == chosen.provider);
        if is_used || !chosen.from_project {
            return Some(chosen);
        }
        self.warn_of_model(format!(
            "this project's worker model {} is ignored, because neither the session nor your global settings use \
             that provider. Set it in your global settings to allow it.",
            name(&chosen),
        ));
        global
    }
}

fn name(model: &WorkerModel) -> String {
    one_line(&format!("{}/{}", model.provider, model.id), 120)
}
