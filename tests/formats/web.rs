//! Shards at a web server that fails now and then.

#[allow(dead_code, reason = "the client's own tests use the rest")]
#[path = "../../host/store/bucket/tests/server.rs"]
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpufeed::{Dataset, Shuffle};
use server::{MockReply, MockServer, refusal};

use crate::numbered::{numbered_records, numbered_schema};
use crate::options;
use crate::support::*;

const WIDTH: usize = 16;

#[test]
fn records_from_a_faulty_server_come_as_from_a_disk_until_a_shard_changes() {
    let (folder, has_changed) = (folder(), Arc::new(AtomicBool::new(false)));
    let shard = |at: u64| numbered_records(100 * at..100 * (at + 1), WIDTH as u64);
    let shards = Vec::from_iter((0..20).map(shard));
    let paths = shards.iter().zip(0..).map(|(bytes, at)| save(&folder, &format!("{at}"), bytes));
    let open = || options(&folder).schema(numbered_schema(WIDTH));
    let near = open().open_files(Vec::from_iter(paths)).unwrap();
    let is_new = Arc::clone(&has_changed);
    let server = MockServer::start(move |request| {
        let Some(shard) = request.target()[1..].parse().ok().map(|at: usize| &shards[at]) else {
            return refusal(404, "");
        };
        let part = request.part(shard, &format!("ETag: \"{}\"\r\n", is_new.load(Relaxed)));
        match request.number % 10 {
            1 => refusal(503, "SlowDown"),
            4 => refusal(500, "InternalError"),
            7 => MockReply::Cut(part.without_last(1)),
            _ => part,
        }
    });
    let far = open().storage_options([("timeout", "60")]);
    let far = far.open(format!("{}/{{0..19}}", server.url)).unwrap();
    for shuffle in [Shuffle::None, Shuffle::Chunk, Shuffle::Block, Shuffle::Full] {
        let build = |data: &Dataset| on_cpu(data, 64).shuffle(shuffle).build().unwrap();
        let mut loader = build(&far);
        assert_eq!(epoch(&mut loader), epoch(&mut build(&near)), "{shuffle}");
        let network = loader.report().network.unwrap();
        let causes = [network.throttled, network.server_errors, network.cut_connections];
        assert!(causes.iter().all(|&count| count > 0), "{network:?}");
        assert_eq!(network.retries, causes.iter().sum::<u64>());
    }
    has_changed.store(true, Relaxed);
    let mut loader = on_cpu(&far, 64).build().unwrap();
    assert_refused(loader.iter().next().unwrap().map(drop), &[&server.url, "has changed"]);
}
