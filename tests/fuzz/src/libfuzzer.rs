//! Hands a target to libFuzzer, which `run` links in.
#![allow(unsafe_code, reason = "libFuzzer has a C interface")]

use std::{
    env,
    ffi::{CString, c_char, c_int},
    fs, panic, process, slice,
    sync::OnceLock,
};

use crate::{Choices, Target};

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *const *const c_char,
        run: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

static TARGET: OnceLock<Target> = OnceLock::new();

/// Adds `seeds` to the folder `FUZZ_CORPUS`, and fuzzes with the lines of `FUZZ_ARGUMENTS` until
/// libFuzzer ends the process.
pub(crate) fn drive(target: Target, seeds: impl Iterator<Item = Vec<u8>>) {
    let [corpus, arguments] = ["FUZZ_CORPUS", "FUZZ_ARGUMENTS"].map(|name| env::var(name).unwrap());
    for (number, seed) in seeds.enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
    }
    TARGET.set(target).expect("a process fuzzes one target");

    // libFuzzer saves the input when the process aborts.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::abort();
    }));

    let arguments = ["fuzz"].into_iter().chain(arguments.lines());
    let arguments = Vec::from_iter(arguments.map(|text| CString::new(text).unwrap()));
    let pointers = Vec::from_iter(arguments.iter().map(|text| text.as_ptr()));
    let (mut count, mut first) = (pointers.len() as c_int, pointers.as_ptr());
    // SAFETY: `first` points to `count` C strings, which outlive the call.
    process::exit(unsafe { LLVMFuzzerRunDriver(&mut count, &mut first, run_one) });
}

extern "C" fn run_one(bytes: *const u8, len: usize) -> c_int {
    // SAFETY: libFuzzer lends `len` bytes for the call, and never passes null.
    let bytes = unsafe { slice::from_raw_parts(bytes, len) };
    TARGET.wait()(&mut Choices::new(bytes));
    0
}
