//! The kinds of trouble that NVIDIA's errors stand for.

macro_rules! faults {
    ($($variant:ident: $meaning:expr, $remedy:literal;)+) => {
        /// What errors with the same causes and the same remedy have in common.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault {
            $($variant,)+
        }

        impl Fault {
            /// What went wrong, unless NVIDIA's text for each error says it better.
            pub fn meaning(self) -> Option<&'static str> {
                match self {
                    $(Self::$variant => $meaning.into(),)+
                }
            }

            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$variant => $remedy,)+
                }
            }
        }
    };
}

faults! {
    // The machine cannot offer a GPU.
    NoDriver: "the driver's libraries do not load", "install the driver, or give the container a GPU";
    NoModule: "the driver's kernel module is not loaded", "run sudo modprobe nvidia, and read dmesg if that fails";
    Stub: "the toolkit's stub loads in place of the driver", "take its folder off LD_LIBRARY_PATH";
    Mismatch: "libcuda and the kernel module differ in version",
        "reboot after a driver update, or take a compat folder off the library path";
    Compat: "a forward-compatibility libcuda is in use on a GPU that does not support it",
        "take the compat folder off the library path";
    OldDriver: "the CUDA runtime is too new for the driver", "update the driver";
    NewerCall: "the call needs a newer driver", "update the driver";
    Libraries: "a CUDA library lacks a function that another needs", "take other toolkits off LD_LIBRARY_PATH";
    NoDevice: "the driver finds no GPU", "check nvidia-smi and CUDA_VISIBLE_DEVICES";
    NoSuchDevice: "there is no such GPU", "check CUDA_VISIBLE_DEVICES";
    Busy: "the GPU is busy or unavailable", "another process may hold it in exclusive mode";
    Blocked: "the system does not let this process use the GPU", "restart the container, if it is in one";
    Denied: "this user may not use the GPU, or make this change to it",
        "check the permissions of /dev/nvidia*, and SELinux's labels in a container; changing a setting needs root";
    Unlicensed: "the virtual GPU has no licence", "see its licence status in `nvidia-smi -q`";
    Fabric: "the system is not ready", "check that the fabric manager is running";
    Mps: None, "restart nvidia-cuda-mps-control, or point CUDA_MPS_PIPE_DIRECTORY at an empty folder to run without it";
    NotStarted: "the driver is not initialised", "CUDA cannot be used in a process forked after it started";
    System: "a system call of the driver failed",
        "lift the sandbox's or container's limits, such as seccomp, ulimit and the size of /dev/shm";
    Hardware: None, "look for Xid errors in dmesg, reboot, and have the card and its power checked if it comes back";
    Unknown: "the driver gives no reason", "look for Xid errors in dmesg";

    // The code does not load.
    Image: "the module is not valid GPU code", "check it with `gpufeed doctor FILE`";
    NoCode: "the module has no code for this GPU", "rebuild it for this GPU";
    BadPtx: "the driver's JIT could not compile the PTX", "check it with `gpufeed doctor FILE`";
    NewPtx: "the PTX is newer than the driver's JIT", "update the driver";
    JitMissing: "the driver's JIT, libnvidia-ptxjitcompiler, is missing",
        "reinstall the driver, or mount that library in the container";
    JitOff: "the driver's JIT is turned off", "unset CUDA_DISABLE_PTX_JIT";
    NoSymbol: "the module has no such kernel", "check its name, which C++ and Rust mangle unless told not to";

    // The program runs, and then fails.
    OutOfMemory: "out of memory", "see what holds it with `gpufeed doctor`";
    Crash: "a kernel in this process crashed, and the context is lost", "find it with compute-sanitizer";
    Watchdog: "a kernel ran longer than a GPU that drives a display allows",
        "split its work into shorter launches, or use a GPU with no display";
    Oversized: "the launch is empty, or asks for more registers or threads than the GPU has",
        "check the sizes of its grid and its blocks";
    Capture: None, "keep allocation, synchronisation and other streams' work out of the graph's capture";
    Unsupported: None, "turn off the feature that makes this call; virtual GPUs, WSL and older GPUs lack some";
    ShuttingDown: "the driver is shutting down", "free what is on the GPU before the program exits";
    Misuse: None, "check the arguments of that call, and the calls before it";
    Query: None, "most programs go on without that answer; see whether nvidia-smi gives it";
}
