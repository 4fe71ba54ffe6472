//! Panics. A function whose name begins with `lost` is always unwound, and no other ever is.

#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Guard;

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        tidy();
    }
}

#[inline(never)]
fn tidy() {
    black_box(1);
}

#[inline(never)]
fn lost_panicker() {
    if black_box(true) {
        panic!("on purpose");
    }
}

#[inline(never)]
fn lost_guarded() {
    let _guard = Guard;
    lost_panicker();
    black_box(2);
}

#[inline(never)]
fn catcher() {
    black_box(std::panic::catch_unwind(lost_guarded).is_err());
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    catcher();
    assert!(std::thread::spawn(lost_guarded).join().is_err());
}
