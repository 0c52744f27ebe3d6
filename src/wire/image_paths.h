/* Where an image that drover has built keeps what was added to its base. */
#pragma once

/* PROGRAM_MAIN, PROGRAM_LOADER and the libraries, as FOLDER_PROGRAM has them, and BAKED_AGENT. */
#define BAKED_PROGRAM_DIR "/drover/program"
#define BAKED_AGENT BAKED_PROGRAM_DIR "/drover-agent"

/* The snapshot of the file's folder. It is the image's working folder. */
#define BAKED_CODE_DIR "/drover/code"

/* What `build.requirements` installs. */
#define BAKED_PACKAGES_DIR "/drover/packages"
#define BAKED_SCRIPTS_DIR BAKED_PACKAGES_DIR "/bin"
