/* Where an image that drover has built keeps what was added to its base. */
#pragma once

/* Holds the agent, and the same files as FOLDER_PROGRAM: PROGRAM_MAIN, PROGRAM_LOADER and the
 * libraries. */
#define IMAGE_PATHS_PROGRAM_DIR "/drover/program"
#define IMAGE_PATHS_AGENT IMAGE_PATHS_PROGRAM_DIR "/drover-agent"

/* The snapshot of the file's folder. It is the image's working folder. */
#define IMAGE_PATHS_CODE_DIR "/drover/code"

/* What `build.requirements` installs. */
#define IMAGE_PATHS_PACKAGES_DIR "/drover/packages"
#define IMAGE_PATHS_SCRIPTS_DIR IMAGE_PATHS_PACKAGES_DIR "/bin"
