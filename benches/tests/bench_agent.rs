//! The benchmarks wait for their agent to compact, and would never end if it did not.

use om_benches::Agent;
use om_session::Body;

#[test]
fn the_agent_compacts_and_its_observer_forks() {
    let agent = Agent::with_entries(500);
    let branch = agent.engine.branch();
    assert!(branch.compactions().count() >= 2);
    let is_fork = |pos| matches!(&branch.entry(pos).body, Body::Spend(spend) if spend.usage.cache_read > spend.usage.input);
    assert!((0..branch.len()).any(is_fork));
    assert!(!agent.engine.ledger().full(branch).observations.is_empty());
}
