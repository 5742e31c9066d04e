use super::*;
use crate::store::Canceller;
use crate::store::requests::remote::{Arrival, InFlight};

const MIB: usize = 1 << 20;

/// Answers only when it is told to. Each byte is the number of its mebibyte.
#[derive(Default)]
struct Withholding(Mutex<Vec<(Range<usize>, Arrival)>>);

impl Remote for Withholding {
    fn request(&self, bytes: Range<usize>, _: &Arc<Traffic>, done: Arrival) -> InFlight {
        self.0.lock().push((bytes, done));
        Box::new(())
    }
}

impl Withholding {
    /// Answers the requests so far, and gives where they began, in mebibytes.
    fn answer(&self) -> Vec<usize> {
        let answer = |(bytes, done): (Range<usize>, Arrival)| {
            done(Ok(bytes.clone().map(|at| (at / MIB) as u8).collect()));
            bytes.start / MIB
        };
        let asked = std::mem::take(&mut *self.0.lock());
        asked.into_iter().map(answer).collect()
    }
}

/// A depot of 8 MiB that expects 16.
fn depot(taken_from: Option<usize>) -> (Arc<Depot>, Arc<Withholding>, Arc<dyn Remote>) {
    let (depot, server) = (Depot::new(8 * MIB, Arc::default()), Arc::new(Withholding::default()));
    let remote: Arc<dyn Remote> = Arc::clone(&server) as _;
    depot.expect(&remote, 0..16 * MIB, 0);
    depot.reserve(&remote, 0..16 * MIB, taken_from, 20);
    depot.expire(0);
    (depot, server, remote)
}

#[test]
fn requests_keep_within_the_budget_and_go_on_as_bytes_are_taken() {
    let (depot, server, remote) = depot(Some(0));
    assert_eq!([server.answer(), server.answer()], [vec![0, 4], vec![]]);
    let got = depot.get(&remote, 3 * MIB..9 * MIB).unwrap();
    assert!(matches!(got, Stocked::Bytes(bytes) if bytes == vec![3; MIB]));
    depot.release(&remote, 0..4 * MIB - 1);
    assert!(server.answer().is_empty());
    depot.release(&remote, 4 * MIB - 1..4 * MIB);
    assert_eq!(server.answer(), [8]);
    assert!(matches!(depot.get(&remote, 0..1).unwrap(), Stocked::Lacking(end) if end == 4 * MIB));
}

#[test]
fn bytes_for_any_number_of_reads_stay_until_they_are_due_and_are_fetched_once() {
    let (depot, server, remote) = depot(None);
    server.answer();
    depot.release(&remote, 0..8 * MIB);
    depot.expect(&remote, MIB..16 * MIB, 0);
    depot.expire(20);
    assert_eq!((server.answer(), depot.backlog()), (vec![], (8 * MIB, 4)));
    depot.expire(21);
    assert_eq!(depot.backlog(), (0, 0));
}

#[test]
fn a_reader_is_served_past_the_budget_and_stops_waiting_when_it_is_cancelled() {
    let ((depot, server, remote), canceller) = (depot(None), Canceller::default());
    *depot.cancel.lock() = canceller.token();
    canceller.cancel();
    assert!(depot.get(&remote, 13 * MIB..14 * MIB).is_err());
    assert_eq!(server.answer(), [0, 4, 12, 8]);
}

#[test]
fn an_answer_to_a_forgotten_request_is_not_taken_for_a_later_one() {
    let (depot, server, remote) = depot(None);
    depot.clear();
    depot.expect(&remote, 0..MIB, 0);
    server.answer();
    assert_eq!(depot.backlog(), (MIB, 1));
    assert!(matches!(depot.parcels.lock().all[&key(&remote, 0)].state, Transit::Queued));
}

#[test]
fn dormant_bytes_are_requested_only_once_a_reader_asks_for_some() {
    let ((depot, server, remote), canceller) = (depot(None), Canceller::default());
    depot.restart(&canceller.token());
    server.answer();
    depot.allow_for(&remote, 0..12 * MIB, 0);
    depot.reserve(&remote, 0..12 * MIB, Some(0), 20);
    depot.expire(0);
    assert!(server.answer().is_empty());
    canceller.cancel();
    assert!(depot.get(&remote, 0..1).is_err());
    assert_eq!(server.answer(), [0, 4]);
}
