/* Files that are built into the program. */
#pragma once

/* Defines `const char symbol[]` as a file's text. The compiler cannot see what this reads, so the
 * source must also include a header that the build changes with the file. */
#define EMBED_TEXT(symbol, path)                                                                   \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n"                            \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT(*-parentheses) */
