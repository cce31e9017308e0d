//! The built-in sample: a made-up day in which an agent moves a web shop's money from floats to cents.

mod project;

use jiff::SignedDuration;
use om_engine::{Block, Body, Branch, Content, Json, Timestamp, ToolCall, Usage};
use serde_json::{Value, json};

use project::{MODULES, Project, functions, quiet_test_log, source_path, test_log, test_path};

/// 2 March 2026, 09:30 UTC.
const START: Timestamp = Timestamp::constant(1_772_443_800, 0);
const MONEY: &str = "\"\"\"Money as whole cents.\"\"\"\n\nfrom decimal import ROUND_HALF_EVEN, \
    ROUND_HALF_UP, Decimal\n\n\n\
    def scale(cents: int, rate: Decimal) -> int:\n    \"\"\"The cents times a rate, to the nearest \
    cent.\"\"\"\n    \
    return int((cents * rate).quantize(Decimal(1), rounding=ROUND_HALF_EVEN))\n";
const PLAN: &str = "72 places do arithmetic on floats, three in each of 24 modules. I see three ways:\n\n\
    1. Use Decimal everywhere. The least change, but amounts can still hold fractions of a cent.\n\
    2. Use whole cents, with one rounding helper in shop/money.py. Module by module, with the tests run \
    after each.\n\
    3. Add a Money class that carries its currency. The safest, but it changes every public signature.\n\n\
    I recommend option 2. Which do you want?";

/// The text of the session file. It is the same on every call.
pub fn session() -> String {
    let mut day = Day { branch: Branch::default(), now: START, project: Project::new() };
    day.morning();
    day.afternoon();
    let header =
        json!({"type": "session", "version": 3, "id": "sample", "timestamp": START, "cwd": "/home/you/shop"});
    let entries = (0..day.branch.len()).map(|pos| Json::of(day.branch.entry(pos)));
    [Json::of(&header)].into_iter().chain(entries).map(|line| format!("{}\n", line.as_str())).collect()
}

/// Writes the sample's session, and keeps its clock and its project's files in step.
struct Day {
    branch: Branch,
    now: Timestamp,
    project: Project,
}

impl Day {
    fn morning(&mut self) {
        self.prompt(
            0,
            "Invoices are sometimes a cent off. Find out why and propose a fix. Don't change anything yet.",
        );
        self.bash(
            "I'll look for arithmetic on floats.",
            "grep -rn 'float(' shop/",
            self.project.grep("float(", "shop/"),
        );
        self.read(&source_path("invoice"));
        self.read(&test_path("invoice"));
        self.reply(PLAN);
        self.prompt(2, "Do option 2. Never edit anything under migrations/, and never push: I review first.");
        self.project.files.insert("shop/money.py".into(), MONEY.into());
        let arguments = json!({"path": "shop/money.py", "content": MONEY});
        self.tool("First the helper.", "write", arguments, Ok("Successfully wrote shop/money.py".into()));
        MODULES[..6].iter().for_each(|module| self.convert(module));

        let command = "pytest -v tests/ -m converted";
        let broken = functions("refund").find(|it| it.uses_floats);
        let log = test_log(&MODULES[..6], broken.as_ref()) + "\n\nCommand exited with code 1";
        self.tool("Now all six together.", "bash", json!({"command": command}), Err(log));
        self.read("shop/money.py");
        let why = "One half cent is rounded to even, and the tests expect it rounded up.";
        self.edit(
            why,
            "shop/money.py",
            "Decimal(1), rounding=ROUND_HALF_EVEN))",
            "Decimal(1), rounding=ROUND_HALF_UP))",
        );
        self.bash("", command, test_log(&MODULES[..6], None));
        self.commit("3f9c2ab", "Compute six modules in whole cents", 7);
        self.reply(
            "Six modules are on whole cents and committed as 3f9c2ab. Half cents round up, as the \
            tests expect.",
        );

        self.prompt(
            3,
            "Good. Half up is what accounting wants, so keep that everywhere. Carry on with the next eight.",
        );
        MODULES[6..14].iter().for_each(|module| self.convert(module));
        self.commit("b71e04d", "Compute eight more modules in whole cents", 8);
        self.reply(
            "Fourteen of 24 modules are done, and committed as b71e04d. The other ten end with \
            shop/report.py.",
        );
    }

    fn afternoon(&mut self) {
        self.prompt(
            65,
            "Back from lunch. Change of plan: leave shop/report.py alone, finance is rewriting \
            it. Do the rest.",
        );
        MODULES[14..23].iter().for_each(|module| self.convert(module));
        self.bash("Is anything left?", "grep -rn 'float(' shop/", self.project.grep("float(", "shop/"));
        self.commit("e52a6c8", "Compute the remaining modules in whole cents", 9);
        self.reply(
            "23 modules are on whole cents. Only shop/report.py still uses floats, as you asked. \
            Nothing is pushed.",
        );

        self.prompt(4, "One more thing: in shop/cart.py a negative amount should raise, not be logged.");
        self.read(&source_path("cart"));
        for function in functions("cart").filter(|function| function.uses_floats) {
            let tail = format!("    cart.audit.record(\"{}\"", function.name);
            let amount = function.amount;
            let old = format!(
                "        log.warning(\"negative {amount} on cart %s: %s\", cart.id, {amount})\n        \
                 return 0\n{tail}"
            );
            let new =
                format!("        raise PricingError(f\"negative {amount} on cart {{cart.id}}\")\n{tail}");
            self.edit("", &source_path("cart"), &old, &new);
        }
        self.bash("", "pytest -q tests/test_cart.py", quiet_test_log("cart"));
        self.reply(
            "The three amounts that shop/cart.py computes itself now raise PricingError when \
            negative. Not committed yet.",
        );
    }

    /// The turns in which the agent moves one module from floats to cents.
    fn convert(&mut self, module: &'static str) {
        let path = source_path(module);
        self.read(&path);
        self.read(&test_path(module));
        let import = "from shop.rates import RateTable\n";
        let note = format!("Three functions in {path} use floats.");
        self.edit(&note, &path, import, &format!("from shop.money import scale\n{import}"));
        for function in functions(module).filter(|function| function.uses_floats) {
            self.edit("", &path, &function.float_arithmetic(), &function.cent_arithmetic());
        }
        self.bash(
            "",
            &format!("grep -n 'scale(' {path}"),
            self.project.grep("scale(", &path).replace(&format!("{path}:"), ""),
        );
        self.bash("", &format!("pytest -q {}", test_path(module)), quiet_test_log(module));
    }

    fn prompt(&mut self, after_minutes: i64, text: &str) {
        self.add(after_minutes * 60, Body::user(text));
    }

    fn reply(&mut self, text: &str) {
        self.add(/* after_seconds */ 14, Body::reply(text));
    }

    fn read(&mut self, path: &str) {
        self.tool("", "read", json!({"path": path}), Ok(self.project.files[path].clone()));
    }

    fn edit(&mut self, says: &str, path: &str, old: &str, new: &str) {
        self.project.files.entry(path.into()).and_modify(|file| *file = file.replacen(old, new, 1));
        let arguments = json!({"path": path, "edits": [{"oldText": old, "newText": new}]});
        self.tool(says, "edit", arguments, Ok(format!("Successfully replaced 1 block(s) in {path}.")));
    }

    fn commit(&mut self, hash: &str, subject: &str, files: usize) {
        let command = format!("git add shop && git commit -m \"{subject}\"");
        self.bash("", &command, format!("[cents {hash}] {subject}\n {files} files changed"));
    }

    fn bash(&mut self, says: &str, command: &str, output: String) {
        self.tool(says, "bash", json!({"command": command}), Ok(output));
    }

    /// Adds a reply that `says` something (or nothing, if empty) and calls `tool`, and then the call's
    /// result. The call failed if `output` is an `Err`.
    fn tool(&mut self, says: &str, tool: &str, arguments: Value, output: Result<String, String>) {
        let id = format!("call_{}", self.branch.len());
        let call = Block::Call(ToolCall::new(&id, tool, Json::of(&arguments)));
        let blocks = if says.is_empty() { vec![call] } else { vec![Block::text(says), call] };
        // Uneven, as a model's replies are, yet the same on every run.
        let reply_seconds = 20 + self.branch.len() as i64 * 7 % 45;
        let tool_seconds = if tool == "bash" { 5 } else { 0 };
        self.add(reply_seconds, Body::assistant(Content(blocks), Usage::default()));
        let failed = output.is_err();
        let (Ok(text) | Err(text)) = output;
        self.add(tool_seconds, Body::result(&id, tool, text, failed));
    }

    fn add(&mut self, after_seconds: i64, body: Body) {
        self.now += SignedDuration::from_secs(after_seconds);
        self.branch.append(body, self.now);
    }
}
