//! What the shim and the adapter say to each other. `extension/protocol.ts` is generated from these types.

mod event;
mod reply;

pub(crate) use event::{Event, Start};
pub(crate) use reply::{
    Action, Addition, Change, CompactionAnswer, DeliverAs, Description, ForkCall, HostRequest, ModelCall,
    ModelRef, Recalled, Reply, Shortcut, Target,
};
use serde_json::json;
use ts_rs::{Config, TS, TypeVisitor};

use crate::host_settings::OMP_COMPACTION_KEYS;
use crate::omp::ORIGINAL;

const HEADER: &str = r#"// Generated from the Rust types in crates/host-pi by `npm run -s protocol > extension/protocol.ts`.
import type { Context, ThinkingLevel, Usage } from "@earendil-works/pi-ai";
import type { SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
"#;

/// The text of `extension/protocol.ts`, before it is formatted.
pub fn typescript() -> String {
    let mut declarations = Declarations::default();
    declarations.visit::<crate::HostKind>();
    declarations.visit::<Event>();
    declarations.visit::<Reply>();
    declarations.visit::<ModelCall>();
    let Declarations(mut sorted) = declarations;
    sorted.push(format!("const OMP_COMPACTION_KEYS = {};", json!(OMP_COMPACTION_KEYS)));
    sorted.push(format!("const ORIGINAL = {};", json!(ORIGINAL)));
    sorted.sort();
    sorted.iter().fold(HEADER.into(), |text, declaration| format!("{text}\nexport {declaration}\n"))
}

/// The declarations of some types, and of all that they mention.
#[derive(Default)]
struct Declarations(Vec<String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only a type of our own has a path; the others are TypeScript's.
        if T::output_path().is_none() {
            return;
        }
        let declaration = T::decl(&Config::default());
        if !self.0.contains(&declaration) {
            self.0.push(declaration);
            T::visit_dependencies(self);
        }
    }
}
