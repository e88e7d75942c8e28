// Draws the room's discs with WebGL 2, in the two passes of splatting.py.

const DISC_BYTES = 32;  // laid out by page.py

const DISC_VERTEX = `
  layout(location = 0) in vec3 centre;
  layout(location = 1) in mat2x3 tangents;
  layout(location = 3) in vec4 trims;
  layout(location = 4) in vec4 paint;  // colour in 0..255, and the bits of its walls
  uniform mat3 axes;
  uniform vec3 scale, shift;
  uniform vec3 focusCentre, focusSize;  // of the box outside which the room fades; 0 for none
  uniform int cutWalls;
  uniform float setBack;
  out vec2 corner;
  out vec3 color;
  void main() {
    bool focused = focusSize != vec3(0);
    bool inFocus = focused && all(lessThan(abs(centre - focusCentre), focusSize / 2. + .03));
    bool cut = !inFocus && (int(paint.a) & cutWalls) != 0;
    color = mix(paint.rgb / 255., vec3(.93), focused && !inFocus ? .5 : 0.);
    corner = mix(trims.xy, trims.zw, vec2(gl_VertexID & 1, gl_VertexID >> 1));
    vec3 place = (centre + tangents * corner) * axes + vec3(0, 0, setBack * length(tangents[0]));
    gl_Position = cut ? vec4(2, 2, 2, 1) : vec4(place * scale + shift, 1);
  }`;
const DISC_FRAGMENT = `
  in vec2 corner;
  in vec3 color;
  out vec4 sum;
  void main() {
    float inside = 1. - dot(corner, corner);
    if (inside < 0.) discard;
    sum = vec4(color, 1) * (pow(inside, 6.) * 100. + .001);  // scaled for half floats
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

/** Returns a function that draws the room, or null where the browser cannot. */
function createRoom(canvas, bytes) {
  const gl = canvas.getContext("webgl2", { antialias: false, depth: false, preserveDrawingBuffer: true });
  if (!(gl?.getExtension("EXT_color_buffer_float") ?? gl?.getExtension("EXT_color_buffer_half_float"))) {
    return null;
  }
  const discProgram = linkProgram(gl, DISC_VERTEX, DISC_FRAGMENT);
  const screenProgram = linkProgram(gl, SCREEN_VERTEX, SCREEN_FRAGMENT);
  const uniform = (name) => gl.getUniformLocation(discProgram, name);
  const drawDiscs = () => gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, bytes.length / DISC_BYTES);

  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
  const layout = [
    [3, gl.FLOAT, 0], [3, gl.HALF_FLOAT, 12], [3, gl.HALF_FLOAT, 18], [4, gl.BYTE, 24], [4, gl.UNSIGNED_BYTE, 28],
  ];
  layout.forEach(([size, type, offset], location) => {
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, size, type, type === gl.BYTE, DISC_BYTES, offset);
    gl.vertexAttribDivisor(location, 1);
  });
  const target = gl.createFramebuffer(), sums = gl.createTexture(), depth = gl.createRenderbuffer();
  gl.bindTexture(gl.TEXTURE_2D, sums);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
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

  return (camera, cutWalls, focus = [0, 0, 0, 0, 0, 0]) => {
    const { clientWidth: width, clientHeight: height } = canvas;
    const [x, y] = camera.project([0, 0, 0]);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    const density = Math.max(devicePixelRatio, 1.5);  // smooths edges on plain screens
    resize(Math.ceil(width * density), Math.ceil(height * density));
    gl.useProgram(discProgram);
    gl.uniformMatrix3fv(uniform("axes"), false, camera.axes.flat());
    gl.uniform3f(uniform("scale"), 2 * camera.scale / width, -2 * camera.scale / height, 1 / 1000);
    gl.uniform3f(uniform("shift"), 2 * x / width - 1, 1 - 2 * y / height, 0);
    gl.uniform1i(uniform("cutWalls"), cutWalls);
    gl.uniform3fv(uniform("focusCentre"), focus.slice(0, 3));
    gl.uniform3fv(uniform("focusSize"), focus.slice(3));

    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.uniform1f(uniform("setBack"), 0.4);
    drawDiscs();

    gl.depthMask(false);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.uniform1f(uniform("setBack"), 0);
    gl.enable(gl.BLEND);
    drawDiscs();
    gl.disable(gl.BLEND);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.useProgram(screenProgram);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  };
}
