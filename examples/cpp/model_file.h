// gcade's model file, as docs/model-format.md describes it.
#pragma once

#include <gcade/model.h>

// Throws for a damaged file, and for a model that the core alone cannot run.
gcade::Model read_model(const char* path);
