use std::process::Command;

use crate::tool;

const PTX: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/host/ptx/kernels.ptx");

#[test]
#[ignore = "needs ptxas: set GPUFEED_PTXAS_11 and GPUFEED_PTXAS_13"]
fn ptxas_assembles_every_kernel_with_no_spill_or_stack_frame() {
    let kernels = std::fs::read_to_string(PTX).unwrap().matches(".entry ").count();
    for (variable, gpu) in [
        ("GPUFEED_PTXAS_11", "sm_70"),
        ("GPUFEED_PTXAS_11", "sm_90"),
        ("GPUFEED_PTXAS_13", "sm_75"),
        ("GPUFEED_PTXAS_13", "sm_120"),
    ] {
        let output = Command::new(tool(variable))
            .args(["-v", "-arch", gpu, "-o", "/dev/null", PTX])
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !log.contains("warning"), "{variable}, {gpu}: {log}");
        let clean =
            log.matches(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads").count();
        assert_eq!(clean, kernels, "{variable}, {gpu}: {log}");
    }
}
