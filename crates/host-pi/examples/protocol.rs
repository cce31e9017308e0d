//! Prints `extension/protocol.ts`.

fn main() {
    print!("{}", host_pi::typescript());
}
