use gpufeed::Dataset;

use crate::support::*;
use crate::tool;

#[test]
#[ignore = "needs the public test files: set GPUFEED_CORPUS"]
fn other_projects_npy_files_open_or_are_refused_with_the_cause() {
    let open = |name| Dataset::open(tool("GPUFEED_CORPUS").join(format!("files/npy/{name}.npy")));
    let first =
        |name| on_cpu(&open(name).unwrap(), 100).build().unwrap().next_batch().unwrap().unwrap();
    assert_eq!(first("npyz-plain")["npyz-plain"].to_vec::<f64>().unwrap(), [1.0, 3.5, -6.0, 2.3]);
    assert_eq!(first("npyz-c-order")["npyz-c-order"].shape(), [2, 3, 4]);
    for name in ["npyz-pickle", "numpy-py2-objarr", "numpy-py3-objarr"] {
        assert_refused(open(name), &[name, "pickled"]);
    }
}
