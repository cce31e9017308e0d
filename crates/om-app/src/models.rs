//! The models that the host reports.

use om_engine::ModelInfo;

use crate::App;

impl App {
    /// The provider and id of each model that the settings name, for the host to look up.
    pub fn configured_models(&self) -> Vec<(String, String)> {
        let named = self.engine.settings().memory.models.named();
        let mut models: Vec<_> = named.map(|model| (model.provider.clone(), model.id.clone())).collect();
        models.sort();
        models.dedup();
        models
    }

    /// Takes the agent's model, and those of the [configured ones](Self::configured_models) that the host knows.
    pub fn set_models(&mut self, agent: ModelInfo, known: Vec<ModelInfo>) {
        self.note_model(&agent);
        self.engine.model = agent;
        self.model_warnings.clear();
        self.engine.worker_models = known;
        for warning in self.engine.worker_model_warnings() {
            self.warn_of_model(warning);
        }
    }

    /// Warns once, and keeps the warning for the doctor until the models are set again.
    pub fn warn_of_model(&mut self, text: String) {
        self.outbox.warn_once(&text);
        self.model_warnings.push(text);
    }
}
