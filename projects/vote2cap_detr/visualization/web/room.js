// Draws the room's discs with WebGL 2, in the two passes of splatting.py.

const DISC_BYTES = 32;  // laid out by page.py
// The discs lie in a texture, two texels each. As instances, they take twice as long without a GPU.
const ROW_TEXELS = 2048;

const DISC_VERTEX = `
  uniform highp usampler2D discs;
  uniform mat3 axes;
  uniform vec3 scale, shift;
  uniform vec3 focusCentre, focusSize;  // of the box outside which the room fades; 0 for none
  uniform int cutWalls;
  uniform float setBack;
  out vec2 corner;
  out vec3 color;
  out float depth;
  /** Whether the line of sight goes on from a disc into the box in focus, grown by a margin. */
  bool hidesFocus(vec3 centre, float margin) {
    vec3 ahead = axes[2] + 1e-6, middle = (focusCentre - centre) / ahead;
    vec3 reach = (focusSize / 2. + margin) / abs(ahead), near = middle - reach, far = middle + reach;
    float entry = max(near.x, max(near.y, near.z));
    return entry > 0. && entry < min(far.x, min(far.y, far.z));
  }
  void main() {
    int texel = gl_VertexID / 6 * 2, vertex = gl_VertexID % 3 + gl_VertexID / 3 % 2;
    ivec2 at = ivec2(texel % ${ROW_TEXELS}, texel / ${ROW_TEXELS});
    uvec4 first = texelFetch(discs, at, 0), second = texelFetch(discs, at + ivec2(1, 0), 0);
    vec3 centre = uintBitsToFloat(first.xyz);
    mat2x3 tangents = mat2x3(unpackHalf2x16(first.w), unpackHalf2x16(second.x), unpackHalf2x16(second.y));
    vec4 trims = vec4(ivec4(second.z) << ivec4(24, 16, 8, 0) >> 24) / 127.;
    ivec4 paint = ivec4(second.w) >> ivec4(0, 8, 16, 24) & 255;  // colour, and the bits of its walls

    bool focused = focusSize != vec3(0);
    bool inFocus = focused && all(lessThan(abs(centre - focusCentre), focusSize / 2. + .03));
    bool carriesFocus = centre.z < focusCentre.z - focusSize.z / 2. + .05;
    bool givesWay = focused && !carriesFocus && (hidesFocus(centre, .03) || hidesFocus(centre, .15));
    bool cut = !inFocus && (givesWay || (paint.a & cutWalls) != 0);
    color = mix(vec3(paint) / 255., vec3(.93), focused && !inFocus ? .5 : 0.);
    corner = mix(trims.xy, trims.zw, vec2(vertex & 1, vertex >> 1));
    vec3 place = (centre + tangents * corner) * axes + vec3(0, 0, setBack * length(tangents[0]));
    depth = place.z;
    gl_Position = cut ? vec4(2, 2, 2, 1) : vec4(place * scale + shift, 1);
  }`;
const DISC_FRAGMENT = `
  in vec2 corner;
  uniform float setBack;
  in vec3 color;
  in float depth;
  out vec4 sum;
  void main() {
    float inside = 1. - dot(corner, corner);
    if (inside < 0.) discard;
    sum = vec4(color, 1) * (pow(inside, 6.) * 100. + .001);  // scaled for half floats
    if (setBack > 0.) sum = vec4(floor(depth), fract(depth), 0, 1);  // split for them
  }`;
const SCREEN_VERTEX = `
  void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2. - 1., 0, 1); }`;
const SCREEN_FRAGMENT = `
  uniform highp sampler2D sums;
  out vec4 color;
  void main() {
    vec4 sum = texelFetch(sums, ivec2(gl_FragCoord), 0);
    color = sum.a > 0. ? sum / sum.a : vec4(0);
  }`;

function linkProgram(gl, vertex, fragment) {
  const program = gl.createProgram();
  for (const [type, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, `#version 300 es\nprecision highp float;${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw Error(gl.getProgramInfoLog(program));
  return program;
}

/** Returns `draw` and `depthAt`, or null where the browser cannot draw. */
function createRoom(canvas, bytes) {
  const gl = canvas.getContext("webgl2", { antialias: false, depth: false, preserveDrawingBuffer: true });
  if (!(gl?.getExtension("EXT_color_buffer_float") ?? gl?.getExtension("EXT_color_buffer_half_float"))) {
    return null;
  }
  const discProgram = linkProgram(gl, DISC_VERTEX, DISC_FRAGMENT);
  const screenProgram = linkProgram(gl, SCREEN_VERTEX, SCREEN_FRAGMENT);
  const uniform = (name) => gl.getUniformLocation(discProgram, name);
  const drawDiscs = () => gl.drawArrays(gl.TRIANGLES, 0, 6 * bytes.length / DISC_BYTES);
  const bindTexture = (unit) => {
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
    return texture;
  };

  const rows = Math.ceil(bytes.length / 16 / ROW_TEXELS), texels = new Uint32Array(4 * ROW_TEXELS * rows);
  texels.set(new Uint32Array(bytes.buffer));
  bindTexture(1);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32UI, ROW_TEXELS, rows, 0, gl.RGBA_INTEGER, gl.UNSIGNED_INT, texels);
  const target = gl.createFramebuffer(), sums = bindTexture(0), depth = gl.createRenderbuffer();
  gl.bindRenderbuffer(gl.RENDERBUFFER, depth);
  gl.blendFunc(gl.ONE, gl.ONE);
  gl.enable(gl.DEPTH_TEST);

  let allocated = "";
  function resize(width, height) {
    if (allocated === `${width} ${height}`) return;
    allocated = `${width} ${height}`;
    Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA16F, width, height, 0, gl.RGBA, gl.HALF_FLOAT, null);
    gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT24, width, height);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, sums, 0);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, depth);
  }

  let depthsOf = "", pictureOf = "";  // the views whose depths `sums` holds, and that the canvas shows
  function drawDepths(view) {
    if (depthsOf === JSON.stringify(view)) return;
    depthsOf = JSON.stringify(view);
    const { size: [width, height], origin: [x, y], axes, scale, cutWalls, focus } = view;
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    const density = Math.max(devicePixelRatio, 1.5);  // smooths edges on plain screens
    resize(Math.ceil(width * density), Math.ceil(height * density));
    gl.useProgram(discProgram);
    gl.uniformMatrix3fv(uniform("axes"), false, axes.flat());
    gl.uniform3f(uniform("scale"), 2 * scale / width, -2 * scale / height, 1 / 1000);
    gl.uniform3f(uniform("shift"), 2 * x / width - 1, 1 - 2 * y / height, 0);
    gl.uniform1i(uniform("discs"), 1);
    gl.uniform1i(uniform("cutWalls"), cutWalls);
    gl.uniform3fv(uniform("focusCentre"), focus.slice(0, 3));
    gl.uniform3fv(uniform("focusSize"), focus.slice(3));

    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT | gl.COLOR_BUFFER_BIT);
    gl.uniform1f(uniform("setBack"), 0.4);
    drawDiscs();
  }

  function depthAt(view, x, y) {
    drawDepths(view);
    const pixel = new Float32Array(4), [width, height] = view.size;
    gl.readPixels(canvas.width * x / width, canvas.height * (1 - y / height), 1, 1, gl.RGBA, gl.FLOAT, pixel);
    return pixel[3] ? pixel[0] + pixel[1] : null;
  }

  function draw(view) {
    if (pictureOf === JSON.stringify(view)) return;
    drawDepths(view);
    [depthsOf, pictureOf] = ["", depthsOf];
    gl.depthMask(false);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.uniform1f(uniform("setBack"), 0);
    gl.enable(gl.BLEND);
    drawDiscs();
    gl.disable(gl.BLEND);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.useProgram(screenProgram);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }

  return { draw, depthAt };
}
