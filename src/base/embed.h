/* Embeds files in the program at build time. */
#pragma once

/* Defines `const char symbol[]` as the text of a file. The compiler does not record the file as
 * a dependency, so the source must also include a header that the build rewrites when the file
 * changes. */
#define EMBED_TEXT(symbol, path)                                                                   \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n"                            \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT(*-parentheses) */
