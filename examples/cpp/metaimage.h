// An uncompressed .mha file, as SimpleITK writes it. A real program would take its scans from ITK or DCMTK.
#pragma once

#include <gcade/volume.h>

#include <memory>

class MetaImage {
 public:
  // Throws for any other file.
  explicit MetaImage(const char* path);

  // Borrows this image's voxels.
  const gcade::Volume& volume() const { return volume_; }

 private:
  std::shared_ptr<void> voxels_;
  gcade::Volume volume_;
};
