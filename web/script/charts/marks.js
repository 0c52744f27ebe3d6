// The shapes that all charts paint alike. A place has its pixels as `left` and `top`.

function clipTo(context, x, y) {
  context.beginPath();
  context.rect(x.left, y.top, x.width, y.height);
  context.clip();
}

function circleAround(context, { left, top }, radius) {
  context.beginPath();
  context.arc(left, top, radius, 0, 2 * Math.PI);
}

// A paused task is a hollow dot.
function paintPaused(context, place, radius, colour) {
  Object.assign(context, { fillStyle: theme.get("card"), strokeStyle: colour, lineWidth: 1.6 });
  circleAround(context, place, radius);
  context.fill();
  context.stroke();
}

// A value that is off the scale is a triangle that points `across` and `up` to it.
function paintArrow(context, left, top, across, up) {
  context.save();
  context.translate(left, top);
  context.rotate(Math.atan2(across, up));
  context.fill(new Path2D("M0 -4l4.5 8h-9z"));
  context.restore();
}
