#include "server/lowering/image_windows.hpp"

#include "server/lowering/padding.hpp"

namespace gpud::core::server {

Operand as_images(Operand x, const families::Windows<Extents>& windows) {
  if (windows.size.size() == 1) x = x.expanded(x.rank() - 1);
  return x.rank() == 3 ? x.expanded(0) : x;
}

Operand windows_of(Builder& builder, const Operand& x, families::Windows<Extents> windows,
                   const Expression& border) {
  Operand images = as_images(x, windows);
  if (windows.size.size() == 1) {
    for (Extents* list : {&windows.size, &windows.count}) list->insert(0, 1);
    for (Dims* list : {&windows.stride, &windows.dilation}) list->insert(0, 1);
    windows.padding.insert(0, 0);
  }
  if (windows.padding != Dims{0, 0}) {
    Extents shape = images.shape();
    for (const size_t side : {0, 1}) shape[2 + side] += 2 * windows.padding[side];
    const Operand padded = builder.temporary(border.dtype(), shape);
    pad_into(builder, padded, images, {0, 0, windows.padding[0], windows.padding[1]}, border);
    images = padded;
  }
  Operand result = images;
  for (const size_t side : {0, 1}) {
    const Layout within = images.part(2 + side, 0, windows.size[side], windows.dilation[side]).view;
    result = result.part(2 + side, 0, windows.count[side], windows.stride[side]);
    result.view.shape.push_back(within.shape[2 + side]);
    result.view.strides.push_back(within.strides[2 + side]);
  }
  return result;
}

}  // namespace gpud::core::server
