"""Named primitives that become LLVM instructions. Nothing outside this package knows LLVM or the CPU."""
