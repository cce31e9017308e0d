//! The sample's Python project. Each file is text in memory, so every read, edit and search agrees.

use std::collections::BTreeMap;

pub const MODULES: [&str; 24] = [
    "cart",
    "order",
    "invoice",
    "refund",
    "coupon",
    "shipment",
    "payout",
    "subscription",
    "giftcard",
    "quote",
    "deposit",
    "wallet",
    "dispute",
    "rental",
    "bundle",
    "preorder",
    "donation",
    "voucher",
    "auction",
    "lease",
    "booking",
    "membership",
    "warranty",
    "report",
];
const VERBS: [&str; 7] = ["compute", "estimate", "apply", "reconcile", "allocate", "settle", "preview"];
const AMOUNTS: [&str; 9] =
    ["subtotal", "tax", "discount", "shipping", "fee", "surcharge", "credit", "balance", "commission"];
const FILTERS: [&str; 5] = ["cancelled", "exempt", "on_hold", "is_sample", "backordered"];
const CASES: [&str; 6] = ["empty", "one_line", "many_lines", "zero_rate", "large_amount", "half_cent"];
/// How many functions each module has.
const FUNCTIONS: usize = 14;
/// One function in this many still does arithmetic on floats.
const FLOAT_EVERY: usize = 5;

pub struct Project {
    /// Each file's text, by its path.
    pub files: BTreeMap<String, String>,
}

/// One function of a module.
pub struct Function {
    pub name: String,
    pub module: &'static str,
    pub amount: &'static str,
    pub uses_floats: bool,
    filter: &'static str,
    /// Varies the numbers in its source and its test.
    seed: usize,
}

impl Project {
    pub fn new() -> Self {
        let files = MODULES.iter().flat_map(|module| {
            let source: String = functions(module).map(|function| function.source()).collect();
            let tests: String = functions(module).map(|function| function.test()).collect();
            let head = format!(
                "\"\"\"Amounts on a {module}.\"\"\"\n\nimport logging\n\nfrom shop.errors import \
                 PricingError\n\
                 from shop.rates import RateTable\n\nlog = logging.getLogger(\"shop.{module}\")\n"
            );
            let imports = format!("from shop import {module}\nfrom tests.factories import make_{module}\n");
            [(source_path(module), head + &source), (test_path(module), imports + &tests)]
        });
        Self { files: files.collect() }
    }

    /// The lines that hold `needle` in files whose path starts with `under`, as `grep -rn` prints them.
    pub fn grep(&self, needle: &str, under: &str) -> String {
        let files = self.files.iter().filter(|(path, _)| path.starts_with(under));
        let hits = files.flat_map(|(path, text)| {
            let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(needle));
            lines.map(move |(line, number)| format!("{path}:{number}:{line}\n"))
        });
        hits.collect()
    }
}

pub fn source_path(module: &str) -> String {
    format!("shop/{module}.py")
}

pub fn test_path(module: &str) -> String {
    format!("tests/test_{module}.py")
}

/// The functions of `module`. They are derived from its name, so modules differ and every run is the same.
pub fn functions(module: &'static str) -> impl Iterator<Item = Function> {
    let start: usize = module.bytes().map(usize::from).sum();
    (0..FUNCTIONS).map(move |index| {
        let seed = start + index;
        let verb = VERBS[seed % VERBS.len()];
        let amount = AMOUNTS[seed % AMOUNTS.len()];
        let filter = FILTERS[seed * 3 % FILTERS.len()];
        let uses_floats = index % FLOAT_EVERY == 1;
        Function { name: format!("{verb}_{module}_{amount}"), module, amount, uses_floats, filter, seed }
    })
}

/// What `pytest -v` prints for `modules`, with a half cent rounded wrongly by `broken`.
pub fn test_log(modules: &[&'static str], broken: Option<&Function>) -> String {
    let total = modules.len() * FUNCTIONS * CASES.len();
    let mut done = 0;
    let mut log = format!("{:=^80}\ncollected {total} items\n\n", " test session starts ");
    for function in modules.iter().flat_map(|module| functions(module)) {
        for case in CASES {
            done += 1;
            let fails = broken.is_some_and(|broken| broken.name == function.name) && case == "half_cent";
            let path = test_path(function.module);
            let outcome = if fails { "FAILED" } else { "PASSED" };
            log +=
                &format!("{path}::test_{}[{case}] {outcome} [{:>3}%]\n", function.name, done * 100 / total);
        }
    }
    let verdict = match broken {
        None => format!(" {total} passed in 4.12s "),
        Some(function) => {
            log += &failure_report(function);
            format!(" 1 failed, {} passed in 4.31s ", total - 1)
        }
    };
    log + &format!("{verdict:=^80}")
}

fn failure_report(Function { name, module, .. }: &Function) -> String {
    format!(
        "\n{:=^80}\n>       assert {module}.{name}(case.{module}, rates) == case.expected\n\
         E       AssertionError: assert 1012 == 1013\n\nFAILED {}::test_{name}[half_cent]\n",
        " FAILURES ",
        test_path(module),
    )
}

/// What `pytest -q` prints for one module that passes.
pub fn quiet_test_log(module: &str) -> String {
    let count = FUNCTIONS * CASES.len();
    format!("{} [100%]\n{count} passed in 0.{}s", ".".repeat(count), 30 + module.len() * 3)
}

impl Function {
    /// The lines that do the arithmetic, before the agent's edit.
    pub fn float_arithmetic(&self) -> String {
        format!(
            "    base = sum(float(line.price) * line.quantity for line in lines)\n    {} = \
             round(base * {}, 2)\n",
            self.amount,
            self.rate(),
        )
    }

    /// The lines that do the arithmetic, after the agent's edit to cents.
    pub fn cent_arithmetic(&self) -> String {
        format!(
            "    base = sum(line.price_cents * line.quantity for line in lines)\n    {} = scale(base, {})\n",
            self.amount,
            self.rate(),
        )
    }

    fn rate(&self) -> String {
        format!("rates.{}_rate({}.region, tier={})", self.amount, self.module, self.seed % FUNCTIONS)
    }

    fn source(&self) -> String {
        let Self { name, module, amount, filter, .. } = self;
        let middle = if self.uses_floats {
            self.float_arithmetic()
        } else {
            format!("    {amount} = rates.lookup(\"{amount}\", {module}.region).total_for(lines)\n")
        };
        format!(
            "\n\ndef {name}({module}, rates: RateTable):\n    \"\"\"The {amount} of a {module}, without \
             lines that are \
             {filter}.\"\"\"\n    lines = [line for line in {module}.lines if not line.{filter}]\n    if \
             len(lines) > {}:\n        \
             raise PricingError(f\"{module} {{{module}.id}} has too many lines for {amount}\")\n{middle}    \
             if {amount} < 0:\n        log.warning(\"negative {amount} on {module} %s: %s\", {module}.id, \
             {amount})\n        \
             return 0\n    {module}.audit.record(\"{name}\", {amount}, actor={module}.updated_by)\n    \
             return {amount}\n",
            100 + self.seed % 9 * 50,
        )
    }

    fn test(&self) -> String {
        let Self { name, module, amount, filter, .. } = self;
        format!(
            "\n\ndef test_{name}(case, rates):\n    case.{module} = make_{module}(case.lines, \
             region=\"EU-{}\")\n    \
             case.{module}.add_line(price=\"{}.{:02}\", quantity={}, {filter}=True)\n    \
             assert {module}.{name}(case.{module}, rates) == case.expected\n    \
             assert case.{module}.audit.last.field == \"{amount}\"\n",
            self.seed % 27,
            self.seed % 90,
            self.seed * 7 % 100,
            1 + self.seed % 4,
        )
    }
}
