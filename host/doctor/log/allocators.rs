//! Finding where an allocation failed, in the driver's words or in those of a framework's allocator.

use super::evidence::Log;
use super::found::Found;
use super::text::pattern;
use crate::nvidia::errors::Fault;

/// The calls and the words that go with page-locked host memory.
pub const PINNED: &str = r"pinmemory(?:=true|\(|thread)|pinned|page-?locked|cu(?:da|mem)(?:hostalloc|hostregister|m?allochost)|(?:gpu|cuda)host(?:bfc|mem)|hostalloc|bytesonhost";

/// Allocators that hand out a pool of their own, so that its end says nothing of other processes.
const POOLS: &str = concat!(
    // TensorFlow and XLA.
    r"ranoutofmemorytryingto|\)ranoutofmemory|oomwhenallocating|outofmemorywhiletrying|dsttensorisnotinitialized",
    // ONNX Runtime, RMM and CUDA.jl.
    r"|failedtoallocatememoryforrequestedbuffer|availablememoryof\d+issmallerthanrequestedbytes",
    r"|maximumpoolsizeexceeded|outofgpumemorytrying",
    // The caches of vLLM, SGLang and TGI.
    r"|noavailablememoryforthecacheblocks|largerthantheavailablekvcache|tokensthatcanbestoredinkvcache",
    r"|notenoughmemory\.pleasetrytoincrease--mem-fraction|notenoughmemorytohandle\d+[a-z]*tokens",
);

const OTHERS: &str = concat!(
    // XLA, PyTorch, CuPy and Paddle.
    r"resourceexhausted(?:error)?:(?:\{\{.{0,150}?\}\})?(?:outofmemory|failedtoallocate)",
    r"|(?:torch|cuda|cuda\.memory)\.outofmemoryerror|outofmemoryerror:(?:outofmemory(?:allocating|toallocate)|allocationondevice)",
    r"|allocationondevice\d*wouldexceed|nvmlsuccess==rinternalassertfailed.{0,100}?cudacachingallocator|outofmemoryerrorongpu",
    // TensorRT, ggml, RMM, Faiss, NCCL and the CUDA libraries.
    r"|errorcode2:outofmemory|requestedamountofgpumemory|userallocatorerrorallocating",
    r"|toallocate(?:cuda\d+buffer|[\d.]+[a-z]{0,5}ondevice:?cuda)|rmm::(?:badalloc|outofmemory)|allocfailtype|failedtocudacalloc",
    r"|cu(?:blas|dnn|fft|rand|solver|sparse)(?:status)?(?:internalerrordevice)?alloc(?:ation)?failed",
    // What any program may say.
    r"|(?:outof|notenough|insufficient)(?:free)?(?:(?:gpu|cuda|video)memory|vram)|cudamemoryspacefailedtoallocate",
    r"|(?:failedto|unableto|couldnot|cannot|error)allocat(?:e|ing)(?:[\d.]+[a-z]{0,5}of|enough)?(?:gpu|cuda|device)memory",
    r"|(?:cuda|gpu#?\d*):(?:failedto|unableto|couldnot|cannot)alloc(?:ate)?memory",
    r"|status:outofmemory|memoryallocationfailedon(?:the)?gpu|(?:gpu|cuda)memoryallocation(?:failed|error)",
);

/// Whose memory a message is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Scarce {
    Gpu,
    Pinned,
}

/// The first message that says that this memory has run out.
pub fn refusal(log: &Log, scarce: Scarce) -> Option<Found<'_>> {
    let worded = log.text.find_all(pattern!(POOLS, "|", OTHERS));
    let mut all = log.errors(&[Fault::OutOfMemory]).chain(worded);
    all.find(|found| what_ran_out(found) == Some(scarce))
}

pub fn is_in_pool(log: &Log) -> bool {
    log.text.has(pattern!(POOLS))
}

/// Which memory has run out. It is `None` for ordinary host memory, or if nothing has failed.
fn what_ran_out(found: &Found) -> Option<Scarce> {
    let advises =
        pattern!(r"(?:ifyou|ifit|ifthere|toavoid|toprevent|incaseof|except)[a-z.]{0,25}$");
    let sequel = found.after(
        pattern!(r"(?<harmless>isnotafailure|:kill(?:ed)?process|byallocator(?:mkl)?cpu)|(?<host>byallocator(?:gpu|cuda)host)|byallocator|ofmemorytrying"),
        160,
    );
    let sequel = |name| sequel.as_ref().and_then(|it| it.get(name)).is_some();
    if found.before(advises, 40).is_some_and(|it| it.shares_line(found))
        || sequel("harmless")
        || found.before(pattern!(r"allocator\((?:mkl)?cpu\)?$"), 20).is_some()
    {
        return None;
    }
    // A traceback names the call that failed a line or two earlier. An allocator names itself at once.
    let calls = pattern!(
        "(?<pinned>",
        PINNED,
        r")|cudamalloc|cumemalloc|(?:on|from)device|\.cuda\(|\.to\("
    );
    let reach = if found.error.is_some() && !found.is_followed_by(pattern!(r"\.triedto")) {
        200
    } else {
        25
    };
    let behind = found.after(calls, 120).filter(|call| call.shares_line(found));
    let call = found.within(calls).or_else(|| found.before(calls, reach)).or(behind);
    let is_pinned = sequel("host") || call.is_some_and(|call| call.get("pinned").is_some());
    Some(if is_pinned { Scarce::Pinned } else { Scarce::Gpu })
}

/// The setting of the log's framework that makes it need less.
pub fn setting(log: &Log) -> Option<&'static str> {
    let settings = [
        (
            pattern!("bfcarena"),
            "for ONNX Runtime, set arena_extend_strategy=kSameAsRequested and cudnn_conv_use_max_workspace=0, and see to gpu_mem_limit; its CPU arena prints the same words when RAM runs out",
        ),
        (
            pattern!(
                r"\[trt\]|nvinfer1|errorcode\d:(?:cudaruntime|outofmemory)|requestedamountofgpu"
            ),
            "for TensorRT, lower the workspace's limit and the profile's largest shapes, or build in FP16",
        ),
        (
            pattern!("forthecacheblocks|availablekvcache|storedinkvcache"),
            "for vLLM, lower --max-model-len, or raise --gpu-memory-utilization",
        ),
        (pattern!(r"ggml|cuda\d+buffer"), "for llama.cpp, lower --n-gpu-layers or --ctx-size"),
        (pattern!("maximumpoolsize"), "for RMM, raise maximum_pool_size, or use managed memory"),
    ];
    settings.into_iter().find(|(sign, _)| log.text.has(sign)).map(|(_, setting)| setting)
}
