//! Each function prints what it was passed, so that none of it can be optimised away.
#![allow(dead_code)]

#[inline(always)]
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[derive(Clone, Copy, Debug)]
enum Color {
    Red,
    Green,
}

#[derive(Clone, Copy, Debug)]
struct Pair(u32, u32);

#[derive(Clone, Copy, Debug)]
struct Large([u64; 5]);

#[derive(Clone, Copy, Debug)]
struct Mixed(u8, u32, u64);

#[derive(Clone, Copy, Debug)]
struct Empty;

#[inline(never)]
fn integers(a: i8, b: u16, c: i32, d: u32, e: i64, f: usize) -> i64 {
    println!("{} {} {} {} {} {}", a, b, c, d, e, f);
    e - 1
}

#[inline(never)]
fn small(flag: bool, letter: char, wide: char, color: Color) -> bool {
    println!("{} {} {} {:?}", flag, letter, wide, color);
    !flag
}

#[inline(never)]
fn reals(a: f64, n: i32, b: f32) -> f64 {
    println!("{} {} {}", a, n, b);
    a * 2.0
}

#[inline(never)]
fn texts(first: &str, n: i32, second: &str) -> usize {
    println!("{} {} {}", first, n, second);
    first.len() + second.len()
}

#[inline(never)]
fn spilled(a: &str, b: &str, n: i32, c: &str, last: i32) {
    println!("{} {} {} {} {}", a, b, n, c, last);
}

#[inline(never)]
fn after_slice(items: &[i32], n: i32) {
    println!("{:?} {}", items, n);
}

#[inline(never)]
fn after_pair(pair: Pair, n: i32, text: &str) {
    println!("{:?} {} {}", pair, n, text);
}

#[inline(never)]
fn after_large(large: Large, n: i32, text: &str) {
    println!("{:?} {} {}", large, n, text);
}

#[inline(never)]
fn after_mixed(mixed: Mixed, n: i32) {
    println!("{:?} {}", mixed, n);
}

#[inline(never)]
fn after_empty(empty: Empty, n: i32) {
    println!("{:?} {}", empty, n);
}

#[inline(never)]
fn after_option(option: Option<u32>, n: i32) {
    println!("{:?} {}", option, n);
}

#[inline(never)]
fn after_string(string: String, n: i32) {
    println!("{} {}", string, n);
}

#[inline(never)]
fn after_wide(a: i32, wide: u128, n: i32) {
    println!("{} {} {}", a, wide, n);
}

#[inline(never)]
fn gives_string(n: i32, text: &str) -> String {
    format!("{} {}", n, text)
}

#[inline(never)]
fn gives_mixed(n: u32, m: u64) -> Mixed {
    println!("{} {}", n, m);
    Mixed(1, n, m)
}

#[inline(never)]
fn gives_text(text: &str, from: usize) -> &str {
    &text[from..]
}

#[inline(never)]
fn ignores_first(_unused: i32, n: i32) {
    println!("{}", n);
}

#[inline(never)]
fn takes_constant(constant: i32, n: i32) -> i32 {
    println!("{} {}", constant, n);
    n + 1
}

#[inline(never)]
fn reads_through(number: &i64, n: i64) -> i64 {
    *number * n
}

#[inline(never)]
extern "C" fn foreign(pair: &Pair, a: i32, b: i64) -> i64 {
    println!("{:?} {} {}", pair, a, b);
    b + 1
}

fn main() {
    let long = "x".repeat(opaque(200));
    let word = opaque("hello, world");

    println!("{}", integers(opaque(-1), opaque(2), opaque(-300000), opaque(4), opaque(-5), opaque(6)));
    println!("{}", small(opaque(true), opaque('a'), opaque('é'), opaque(Color::Green)));
    println!("{}", reals(opaque(1.5), opaque(2), opaque(0.25)));
    println!("{}", texts(&word[..opaque(5)], opaque(7), opaque("")));
    println!("{}", texts(&long, opaque(8), opaque("a\0b")));
    spilled(opaque("a"), opaque("bb"), opaque(3), opaque("ccc"), opaque(5));
    after_slice(opaque(&[1, 2][..]), opaque(11));
    after_pair(opaque(Pair(1, 2)), opaque(12), word);
    after_large(opaque(Large([1; 5])), opaque(13), word);
    after_mixed(opaque(Mixed(1, 2, 3)), opaque(14));
    after_empty(Empty, opaque(15));
    after_option(opaque(Some(1)), opaque(16));
    after_string(word.to_string(), opaque(17));
    after_wide(opaque(1), opaque(2), opaque(18));
    println!("{}", gives_string(opaque(19), word));
    println!("{:?}", gives_mixed(opaque(20), opaque(21)));
    println!("{}", gives_text(word, opaque(7)));
    ignores_first(opaque(22), opaque(23));
    takes_constant(24, opaque(25));
    println!("{}", reads_through(&opaque(26), opaque(27)));
    println!("{}", foreign(&opaque(Pair(1, 2)), opaque(28), opaque(29)));
}
