# A toolchain for testing on 64-bit Arm under qemu-user, from an x86-64 Debian.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# The libraries that a job loads are not there, so the host's headers for them will do.
set(CMAKE_C_FLAGS_INIT "-idirafter /usr/include/x86_64-linux-gnu")
