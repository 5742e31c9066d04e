//! Compiles CUDA C++ to PTX with NVIDIA's NVRTC.

use std::env;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, i32, Strings, Strings) -> i32;
type Compile = unsafe extern "C" fn(Program, i32, Strings) -> i32;
type Size = unsafe extern "C" fn(Program, *mut usize) -> i32;
type Text = unsafe extern "C" fn(Program, *mut u8) -> i32;
type Destroy = unsafe extern "C" fn(*mut Program) -> i32;

/// Multiplies and adds stay apart, so that Rust computes the same bits.
pub fn compile(source: &str) -> String {
    let path = env::var_os("GPUFEED_NVRTC").expect("GPUFEED_NVRTC names the NVRTC library");
    let source = CString::new(source).unwrap();
    let options = [c"--gpu-architecture=compute_75".as_ptr(), c"--fmad=false".as_ptr()];
    // SAFETY: the types are those of `nvrtc.h`, and each buffer has the size that NVRTC gave.
    unsafe {
        let library = Library::new(path).unwrap();
        let mut program = null_mut();
        let create = library.get::<Create>(b"nvrtcCreateProgram").unwrap();
        assert_eq!(create(&mut program, source.as_ptr(), null(), 0, null(), null()), 0);
        let status =
            library.get::<Compile>(b"nvrtcCompileProgram").unwrap()(program, 2, options.as_ptr());
        let getter = if status == 0 { "nvrtcGetPTX" } else { "nvrtcGetProgramLog" };
        let mut size = 0;
        library.get::<Size>(format!("{getter}Size").as_bytes()).unwrap()(program, &mut size);
        let mut text = vec![0; size];
        library.get::<Text>(getter.as_bytes()).unwrap()(program, text.as_mut_ptr());
        library.get::<Destroy>(b"nvrtcDestroyProgram").unwrap()(&mut program);
        let text = CStr::from_bytes_until_nul(&text).unwrap().to_string_lossy();
        assert_eq!(status, 0, "{text}");
        text.into_owned()
    }
}
